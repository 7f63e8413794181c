-- SQLMesh's ignore_patterns. A pattern counts from the project's root, where ** spans
-- folders, and also against the end of a path.
local fs = require("vlroute.base.fs")

---@param path string
---@return string[]
local function split(path)
  local parts = {}
  for part in path:gmatch("[^/]+") do
    parts[#parts + 1] = part
  end
  return parts
end

---A part of a glob as a list of one-character Lua patterns, with true for each *.
---@param glob string
---@return (string|true)[]
local function compile(glob)
  local steps, at = {}, 1
  while at <= #glob do
    local negated, class, after = glob:match("^%[(!?)([^%]]+)%]()", at)
    local character = glob:sub(at, at)
    if class then
      steps[#steps + 1] = "^[" .. (negated == "!" and "^" or "") .. class:gsub("[%%^]", "%%%0") .. "]"
    elseif character == "*" then
      steps[#steps + 1] = true
    else
      steps[#steps + 1] = character == "?" and "^." or "^" .. character:gsub("%W", "%%%0")
    end
    at = after or at + 1
  end
  return steps
end

---Matches `count` items against steps, of which `true` spans any number. It never backtracks far.
---@param steps any[]
---@param count integer
---@param fits fun(step: any, item: integer): any
---@return boolean
local function wildcard(steps, count, fits)
  local step, item = 1, 1
  local star, resume = nil, 0 -- the last `true`, and the first item that it has not taken
  while item <= count do
    if steps[step] == true then
      star, resume = step, item
      step = step + 1
    elseif steps[step] and fits(steps[step], item) then
      step, item = step + 1, item + 1
    elseif star then
      resume = resume + 1
      step, item = star + 1, resume
    else
      return false
    end
  end
  while steps[step] == true do
    step = step + 1
  end
  return steps[step] == nil
end

---@param patterns string[]?
---@return fun(path: string): boolean is_ignored # for a path within the project
return function(patterns)
  if not patterns then -- SQLMesh's default
    return function(path)
      return path:find("/.ipynb_checkpoints/", 1, true) ~= nil
    end
  end
  local globs = {}
  for _, pattern in ipairs(patterns) do
    ---@type any[]
    local steps = { true } -- any folders may come first
    for _, part in ipairs(split(fs.normalize(pattern))) do
      steps[#steps + 1] = part == "**" or compile(part)
    end
    globs[#globs + 1] = steps
  end
  return function(path)
    local parts = split(path)
    for _, steps in ipairs(globs) do
      local matches = wildcard(steps, #parts, function(step, part)
        return wildcard(step, #parts[part], function(character, at)
          return parts[part]:find(character, at)
        end)
      end)
      if matches then
        return true
      end
    end
    return false
  end
end
