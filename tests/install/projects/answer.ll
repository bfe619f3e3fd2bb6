define i32 @answer() {
  ret i32 0
}

define i32 @main() {
  %status = call i32 @answer()
  ret i32 %status
}
