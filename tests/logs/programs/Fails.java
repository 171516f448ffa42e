import java.util.ArrayList;
import java.util.List;

/** Meets the error that its argument names. It survives "caught" and "thread". */
public class Fails {
    static void fail() {
        throw new IllegalStateException("no reads in the input");
    }

    public static void main(String[] arguments) throws Exception {
        List<long[]> held = new ArrayList<>();
        while (arguments[0].equals("heap")) {
            held.add(new long[1 << 18]);
        }
        if (arguments[0].equals("thread")) {
            new Thread(Fails::fail).start();
            return;
        }
        try {
            fail();
        } catch (IllegalStateException error) {
            if (!arguments[0].equals("caught")) {
                throw new RuntimeException("cannot align", error);
            }
            error.printStackTrace();
        }
    }
}
