-module(split).
-export([main/0]).

sixty(X, 0) -> X;
sixty(X, N) -> sixty((X * X + N) band 65535, N - 1).
thirty(X, 0) -> X;
thirty(X, N) -> thirty((X * X + N) band 65535, N - 1).
ten(X, 0) -> X;
ten(X, N) -> ten((X * X + N) band 65535, N - 1).

rounds(X, 0) -> X;
rounds(X, N) -> rounds(ten(thirty(sixty(X, 1260000), 630000), 210000), N - 1).

main() -> io:format("~p~n", [rounds(1, 100)]), halt().
