broken:
	echo "int main(void) { return x; }" | gcc -x c -o /dev/null -

warns:
	echo "int main(void) { int error; }" | gcc -Wall -x c -o /dev/null -
	-no_such_linter

missing:
	no_such_compiler a.c

objects: a.o b.o c.o d.o

a.o b.o c.o d.o:
	g++ -O2 -c -o /dev/null native.cpp
