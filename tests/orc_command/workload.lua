-- Work for all of the interpreter: calls, tables, strings, the collector, and errors and
-- coroutines, which leave functions by longjmp. The argument is the number of rounds.
local function fibonacci(n)
  return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
end

local function words(count)
  local list = {}
  for i = 1, count do list[i] = string.format("w%x", i * 7919 % 1009) end
  table.sort(list)
  return select(2, table.concat(list, " "):gsub("w%d+", string.upper))
end

local function errors(count)
  local caught = 0
  for i = 1, count do
    if not pcall(error, { code = i }) then caught = caught + 1 end
  end
  return caught
end

local function sines(count)
  local sum = 0
  for x in coroutine.wrap(function() for i = 1, count do coroutine.yield(i) end end) do
    sum = sum + math.sin(x) * x ^ 0.5
  end
  return sum
end

local start = os.clock()
for round = 1, tonumber(arg[1]) do
  print(fibonacci(15), words(300), errors(50), sines(100), load("return 6 * " .. round)())
end
if arg[2] == "timed" then print(string.format("milliseconds %f", (os.clock() - start) * 1000)) end
