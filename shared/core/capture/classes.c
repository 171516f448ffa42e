/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/classes.h"

#include <fnmatch.h>

/* Shell patterns, with spaces between them. A file's pattern is for its base name, or with a slash
 * for its whole path. The first class that matches wins. */
static const struct {
    enum cpu_class cpu_class;
    const char *files;
    const char *functions;
} table[] = {
    {CLASS_MPI,
     "libmpi.* libmpi_* libmpi-* libmpich* libmpifort* libmpicxx* libmpitrampoline* libopen-pal* "
     "libopen-rte* mca_* libmca_common* libpmi* libuc[cmpst].* libuc[cmpst][_-]* libfabric* "
     "lib*-fi.so* libpsm[_2]* libibverbs* libmlx[45]* libefa* librdmacm* libhcoll* libsharp_coll* "
     "libcxi.* libxpmem* libugni* liboshmem* libgasnet* */mpi4py/*",
     "MPI_* PMPI_* mpi_*_ pmpi_* MPI[CDLRU]* MPL_* ompi_* opal_* mca_* uc[pst]_* psm[23]_* ofi_*"},
    {CLASS_THREADS, "libgomp[.-]* libomp[.-]* libiomp5* libnvomp* libcraymp* libtbb[.-]*",
     "gomp_* GOMP_* __kmp* _Z*__kmp_* blas_thread_server exec_blas_async_wait _ZN3gmx*Barrier* "
     "tMPI_*[bB]arrier*"},
    {CLASS_GPU,
     "libcuda.* libcudart* libcublas* libcudnn* libcufft* libcusolver* libcusparse* libcurand* "
     "libcutensor* libnccl* libnvidia-* libnvrtc* libnvJitLink* libnvshmem* libtorch_cuda* "
     "libc10_cuda* libtorch_hip* libc10_hip* libamdhip* libhsa-runtime* librccl* librocblas* "
     "libhipblas* librocfft* libMIOpen* libOpenCL* libze_* libomptarget* */jax_plugins/*",
     "cuda[A-Z]* __cuda* libcudart_static_* nccl[A-Z]*"},
    {CLASS_MATH,
     "lib*blas[!t]* lib*blastrampoline* lib*lapack* libblis* libflame* libatlas.* lib[st]atlas* "
     "libmkl_* libsci_* libarmpl* libnvpl_* libessl* libfftw* libelpa* libarpack* libcholmod* "
     "libumfpack* libsuperlu* lib?mumps* libpetsc* libHYPRE* libgsl.* libdnnl* libtorch_cpu* "
     "libc10.* libtensorflow* _pywrap_tensorflow* libonnxruntime* libxsmm* *-packages/jaxlib/* "
     "*-packages/numpy/* *-packages/scipy/*",
     "[sdcz]gemm* [sdcz]gemv* [sdcz]trs[mv]* [sdcz]trm[mv]* [sdcz]syrk* [sdcz]axpy_* [sdcz]dot_* "
     "[sdcz]scal_* [sdcz]ge[qt]rf_* [sdcz]potrf_* [sdcz]laswp_* cblas_* LAPACKE_* mkl_* bli_* "
     "ATL_* fftw_* fftw[fl]_* _ZN5Eigen8internal*gebp_kernel*"},
    {CLASS_COMPRESSION,
     "libz[.-]* libz-ng* libzstd* liblzma* libbz2* liblz4* libdeflate* libisal* libsnappy* "
     "libbrotli* libblosc* libhtscodecs* libzip.* libgkl_compression* gzip gunzip pigz unpigz "
     "bgzip igzip bzip2 bunzip2 bzcat pbzip2 lbzip2 xz pixz zstd pzstd lz4 zip unzip 7z 7z[az] "
     "7z.so",
     "deflate deflate_slow* deflate_fast* deflate_medium* deflate_quick* deflate_*compress* "
     "deflate_flush_block* inflate inflate_fast* inflate_table* longest_match* compress_block "
     "fill_window zng_* libdeflate_* ZSTD_* HUF_* FSE_* lzma_* BZ2_* LZ4_* isal_*flate*"},
    {CLASS_INTERPRETER,
     "python python[23] python[23].[0-9]* libpython* libpypy* */lib-dynload/* libtorch_python* R "
     "libR.* perl perl5* libperl* ruby libruby* lua lua5* liblua* libtcl* php php[578]* "
     "liboctinterp* libmwm_lxe* bash dash zsh ksh tcsh awk gawk mawk",
     "_PyEval_* _Py[A-Z_]* Py[A-Z]*_* Perl_* Rf_* bcEval* luaV_* luaD_*"},
};

static const char servers[] = "libc.so* libc-2* libpthread* librt[.-]* libm.so* libm-2* libmvec* "
                              "ld-linux* ld-musl* ld-2* ld64.so* libgcc_s* libstdc++* libc++* "
                              "libgfortran* libintlc* libimf* libsvml* libjemalloc* libtcmalloc* "
                              "libtbbmalloc* libevent* [[]vdso]";

/* The C library's functions, without their leading underscores. */
static const char *const kernel_entries[KERNEL_WORK_COUNT] = {
    [KERNEL_READ] = "read read_nocancel readv pread pread64* preadv*",
    [KERNEL_WRITE] = "write write_nocancel writev pwrite* f*sync sendfile* copy_file_range",
    [KERNEL_FILES] =
        ("open open64* openat* open_nocancel creat creat64 close close_nocancel stat "
         "stat64 statx [fl]stat* *xstat* access faccessat unlink* rename renameat* mkdir* "
         "rmdir link symlink* readlink* getdents* *chmod* *chown* *utimens* *xattr"),
    [KERNEL_MEMORY] = "mmap* munmap mremap madvise mprotect brk memset* memmove* memcpy* *alloc",
    [KERNEL_PROCESSES] = "Fork fork vfork clone clone3 execve exit Exit wait4 waitpid",
    [KERNEL_OTHER] = "*",
};

static bool matches(const char *patterns, const char *name, const char *path)
{
    for (const char *at = patterns; *at; at += *at == ' ') {
        char pattern[48] = "";
        size_t length = strcspn(at, " ");
        memcpy(pattern, at, (size_t)min((int64_t)length, sizeof pattern - 1));
        if (fnmatch(pattern, strchr(pattern, '/') ? path : name, 0) == 0)
            return true;
        at += length;
    }
    return false;
}

enum cpu_class class_of_file(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (matches(table[i].files, basename(path), path))
            return table[i].cpu_class;
    return CLASS_OWN;
}

bool file_serves_callers(const char *path)
{
    return matches(servers, basename(path), path);
}

/* Interpreters and math libraries have others linked into them, such as zlib. */
enum cpu_class class_of_function(const char *symbol, enum cpu_class file_class)
{
    if (file_class != CLASS_OWN && file_class != CLASS_INTERPRETER && file_class != CLASS_MATH)
        return file_class;
    for (size_t i = 0; i < COUNT_OF(table) && table[i].cpu_class != file_class; i++)
        if (matches(table[i].functions, symbol, symbol))
            return table[i].cpu_class;
    return file_class;
}

enum kernel_work kernel_work_of(const char *symbol)
{
    enum kernel_work work = 0;
    symbol += strspn(symbol, "_");
    while (!matches(kernel_entries[work], symbol, symbol))
        work++;
    return work;
}
