-- Holds vlroute's routes against a real tool's names, for projects that are generated from seeds.
--
--   trials.run({
--     generate = function(random) return { files = { [PATH] = TEXT }, arguments = "routes dev", env = {} } end,
--     ask = function(box, cases) return { { lines = { ... } }, { rejected = "why" } } end, -- an answer for each case
--     line = function(route) return "..." end,     -- a route as `ask` words it, or nil to leave it out
--     refusals = { ["a cause"] = "a pattern for vlroute's message" },
--   })
--
-- `ask` is called once, when each case has its `seed` and its files are in its `folder`.
-- VLROUTE_SEEDS is how many seeds to try, or a range such as 17-17. With it, the counts are printed.
local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local trials = {}

local FEW = "12"

-- Apart from math.random, so that a seed gives the same project whatever else has run.
local Random = {}
Random.__index = Random

function trials.random(seed)
  return setmetatable({ state = seed }, Random)
end

-- From 1 to `most`, by SplitMix64.
function Random:number(most)
  self.state = self.state + 0x9E3779B97F4A7C15
  local bits = (self.state ~ self.state >> 30) * 0xBF58476D1CE4E5B9
  bits = (bits ~ bits >> 27) * 0x94D049BB133111EB
  return ((bits ~ bits >> 31) >> 1) % most + 1
end

function Random:chance(percent)
  return self:number(100) <= percent
end

function Random:pick(list)
  return list[self:number(#list)]
end

-- One of the list, or else nil.
function Random:maybe(percent, list)
  if self:chance(percent) then
    return self:pick(list)
  end
end

function Random:shuffled(list)
  local shuffled = {}
  for i, item in ipairs(list) do
    table.insert(shuffled, self:number(i), item)
  end
  return shuffled
end

-- The items of `list` that `other` lacks, or has fewer of.
local function surplus(list, other)
  local counts = {}
  for _, item in ipairs(other) do
    counts[item] = (counts[item] or 0) + 1
  end
  return tables.filter(list, function(item)
    counts[item] = (counts[item] or 0) - 1
    return counts[item] < 0
  end)
end

-- A refusal is clear if it names one of the project's files, gives an expected cause, and offers a remedy.
local function cause_of(problem, case, refusals)
  local file = problem:match("^%a+: ([^:\n]+)")
  for cause, pattern in tables.sorted(refusals) do
    if case.files[file] and problem:find(pattern) and problem:find("\nhelp: ") then
      return cause
    end
  end
end

-- Gives the cause of the first clear refusal of this severity, and whether all of them are clear.
local function refusal(err, severity, case, refusals)
  local first, are_clear = nil, true
  for problem in
    ("\n" .. err):gsub("\n(%a+: )", { ["error: "] = "\0error: ", ["warning: "] = "\0warning: " }):gmatch("[^\0]+")
  do
    if problem:find("^" .. severity) then
      local cause = cause_of(problem, case, refusals)
      first, are_clear = first or cause, are_clear and cause ~= nil
    end
  end
  return first, are_clear
end

-- Gives "equal", "refused: CAUSE", "rejected by the tool", or "different" and how.
function trials.judge(tool, case, answer, result)
  if result.status > 1 or result.err:find("stack traceback", 1, true) then
    return "different", "vlroute crashed\n" .. result.err
  elseif answer.rejected then
    return "rejected by the tool"
  elseif result.status == 1 then
    local cause, are_clear = refusal(result.err, "error", case, tool.refusals)
    if cause and are_clear then
      return "refused: " .. cause
    end
    return "different", result.err
  end
  local lines = tables.map(assert(json.decode(result.out)).routes, tool.line)
  local missing, wrong = surplus(answer.lines, lines), surplus(lines, answer.lines)
  local cause = refusal(result.err, "warning", case, tool.refusals)
  if #missing + #wrong == 0 then
    return "equal"
  elseif #wrong == 0 and cause then -- a warning can excuse a route that is left out, but never a wrong one
    return "refused: " .. cause
  end
  return "different",
    ("the tool:  %s\nvlroute:   %s\n%s"):format(
      table.concat(missing, "\n           "),
      table.concat(wrong, "\n           "),
      result.err
    )
end

local function seed_range()
  local first, last = (os.getenv("VLROUTE_SEEDS") or FEW):match("^(%d+)%-?(%d*)$")
  assert(first, "VLROUTE_SEEDS should be a number, or a range such as 17-17")
  return last == "" and 1 or tonumber(first), tonumber(last == "" and first or last)
end

local function listing(case)
  local pieces = {}
  for path, text in tables.sorted(case.files) do
    pieces[#pieces + 1] = ("--- %s\n%s\n"):format(path, text)
  end
  return table.concat(pieces)
end

-- Raises if any seed gives a difference. A seed that is tried alone has its files printed too.
function trials.run(tool)
  local box <close> = Sandbox.new()
  local cases, first, last = {}, seed_range()
  for seed = first, last do
    local case = tool.generate(trials.random(seed))
    case.seed, case.folder = seed, box:file(tostring(seed))
    for path, text in pairs(case.files) do
      box:write({ [seed .. "/" .. path] = text })
    end
    cases[#cases + 1] = case
  end
  local answers, counts, differences = tool.ask(box, cases), {}, {}
  for i, case in ipairs(cases) do
    local command = ('cd %d && exec "$VLROUTE" %s --format json'):format(case.seed, case.arguments)
    local outcome, how = trials.judge(tool, case, answers[i], box:shell(command, case.env))
    counts[outcome] = (counts[outcome] or 0) + 1
    differences[#differences + 1] = how and ("seed %d: vlroute %s\n%s"):format(case.seed, case.arguments, how)
    if first == last then
      print(listing(case) .. (answers[i].rejected or ""))
    end
  end
  for outcome, count in tables.sorted(os.getenv("VLROUTE_SEEDS") and counts or {}) do
    print(("%5d %s"):format(count, outcome))
  end
  assert(#differences == 0, table.concat(differences, "\n"))
  assert(#cases < tonumber(FEW) or (counts.equal or 0) > #cases / 2, "too few of the projects could be compared")
end

return trials
