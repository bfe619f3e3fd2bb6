(module
  (memory (export "memory") 1)
  (data (i32.const 8) "\fe\ff\ff\ff\00\00\c0\3f")
  (global (mut i64) (i64.const -7))
  ;; More of each kind than V8 has registers for.
  (func $many (export "many")
    (param i32 i64 f32 f64 i32 i32 i32 i32 i64 f64 f64 f64 f64 f32 f64) (result i32 f64)
    (if (local.get 4) (then (return (i32.const -1) (local.get 14))))
    (local.get 0) (local.get 3))
  (func $sum (export "sum") (param i32) (result i32) (local i32)
    (loop
      (local.set 1 (i32.add (local.get 1) (local.get 0)))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
    (local.get 1))
  (func $peek (export "peek") (param i32))
  (func $tail (export "tail") (param i32) (result i32) (return_call $sum (local.get 0))))
