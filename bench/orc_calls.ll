; Calls a function 200,000 times to warm up, and then prints the nanoseconds of 2,000,000 calls.
@format = constant [5 x i8] c"%ld\0A\00"

declare i32 @clock_gettime(i32, ptr)
declare i32 @printf(ptr, ...)

define i64 @decrement(i64 %n) {
  %less = sub i64 %n, 1
  ret i64 %less
}

define void @count_down(i64 %from) {
entry:
  br label %loop
loop:
  %n = phi i64 [ %from, %entry ], [ %less, %loop ]
  %less = call i64 @decrement(i64 %n)
  %done = icmp eq i64 %less, 0
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define i64 @now() {
  %timespec = alloca { i64, i64 }
  call i32 @clock_gettime(i32 1, ptr %timespec) ; CLOCK_MONOTONIC
  %time = load { i64, i64 }, ptr %timespec
  %seconds = extractvalue { i64, i64 } %time, 0
  %rest = extractvalue { i64, i64 } %time, 1
  %whole = mul i64 %seconds, 1000000000
  %nanoseconds = add i64 %whole, %rest
  ret i64 %nanoseconds
}

define i32 @main() {
  call void @count_down(i64 200000)
  %start = call i64 @now()
  call void @count_down(i64 2000000)
  %end = call i64 @now()
  %elapsed = sub i64 %end, %start
  call i32 (ptr, ...) @printf(ptr @format, i64 %elapsed)
  ret i32 0
}
