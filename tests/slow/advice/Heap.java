/** Keeps that many MiB alive in a heap whose size the JVM takes from the memory limit. */
public class Heap {
    public static void main(String[] arguments) throws InterruptedException {
        byte[][] blocks = new byte[Integer.parseInt(arguments[0]) * 16][];
        for (int i = 0; i < blocks.length; i++)
            blocks[i] = new byte[64 * 1024];
        Thread.sleep(3000);
        System.out.println(blocks.length + " blocks of " + (Runtime.getRuntime().maxMemory() >> 20) + " MiB");
    }
}
