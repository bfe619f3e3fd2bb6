(module
  (func $sixty (export "sixty") (param $x i32) (param $n i32) (result i32)
    (loop $again
      (local.set $x (i32.xor (local.get $n)
        (i32.mul (i32.or (i32.mul (local.get $x) (local.get $x)) (i32.const 1)) (i32.const 77))))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x))
  (func $thirty (export "thirty") (param $x i32) (param $n i32) (result i32)
    (loop $again
      (local.set $x (i32.xor (local.get $n)
        (i32.mul (i32.or (i32.mul (local.get $x) (local.get $x)) (i32.const 1)) (i32.const 77))))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x))
  (func $ten (export "ten") (param $x i32) (param $n i32) (result i32)
    (loop $again
      (local.set $x (i32.xor (local.get $n)
        (i32.mul (i32.or (i32.mul (local.get $x) (local.get $x)) (i32.const 1)) (i32.const 77))))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x)))
