local function sixty(x, n) for i = 1, n do x = (x * 0.5 + i) * 0.25 end return x end
local function thirty(x, n) for i = 1, n do x = (x * 0.5 + i) * 0.25 end return x end
local function ten(x, n) for i = 1, n do x = (x * 0.5 + i) * 0.25 end return x end

local x = 1
for _ = 1, 100 do x = ten(thirty(sixty(x, 1860000), 930000), 310000) end
print(x)
