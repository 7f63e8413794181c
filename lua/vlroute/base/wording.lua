-- Small pieces of English for messages.
local wording = {}

---@param count integer
---@param noun string
---@param plural string?
---@return string
function wording.count(count, noun, plural)
  return ("%d %s"):format(count, count == 1 and noun or plural or noun .. "s")
end

---Joins words as "a, b and c".
---@param words string[]
---@param conjunction string?
---@return string
function wording.series(words, conjunction)
  if #words < 2 then
    return words[1] or "none"
  end
  return ("%s %s %s"):format(table.concat(words, ", ", 1, #words - 1), conjunction or "and", words[#words])
end

---Counts insertions, deletions, changes and swaps of neighbours.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local before, previous = {}, {}
  for j = 0, #b do
    previous[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], before[j - 2] + 1)
      end
    end
    before, previous = previous, row
  end
  return previous[#b]
end

---@param word string
---@return integer
local function slips_allowed(word)
  if #word < 4 then
    return 0
  elseif #word < 7 then
    return 1
  end
  return #word < 16 and 2 or 3
end

---Finds the known word of which `word` is a likely misspelling.
---@param word string
---@param known table<string, any>
---@return string?
function wording.nearest(word, known)
  word = word:lower():gsub("[- ]", "_")
  local best, least = nil, math.huge
  for candidate in pairs(known) do
    local allowed = slips_allowed(candidate)
    local found = math.abs(#word - #candidate) <= allowed and distance(word, candidate) or math.huge
    if found <= allowed and (found < least or found == least and candidate < best) then
      best, least = candidate, found
    end
  end
  return best
end

return wording
