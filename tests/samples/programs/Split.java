class Split {
  static int sixty(int x, int n) { for (int i = 0; i < n; i++) x = (x * x | 1) * 77 ^ i; return x; }
  static int thirty(int x, int n) { for (int i = 0; i < n; i++) x = (x * x | 1) * 77 ^ i; return x; }
  static int ten(int x, int n) { for (int i = 0; i < n; i++) x = (x * x | 1) * 77 ^ i; return x; }

  public static void main(String[] arguments) {
    int x = 1;
    for (int round = 0; round < 100; round++) x = ten(thirty(sixty(x, 1_860_000), 930_000), 310_000);
    System.out.println(x);
  }
}
