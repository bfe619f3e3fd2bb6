def sixty(x, n):
    for i in range(n):
        x = (x * 77 + i) & 0xFFFF
    return x


def thirty(x, n):
    for i in range(n):
        x = (x * 77 + i) & 0xFFFF
    return x


def ten(x, n):
    for i in range(n):
        x = (x * 77 + i) & 0xFFFF
    return x


x = 1
for _ in range(100):
    x = ten(thirty(sixty(x, 66_000), 33_000), 11_000)
print(x)
