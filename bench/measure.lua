-- Times whole processes, and prints a row for each comparison.
local fs = require("vlroute.base.fs")
local system = require("vlroute.native.system")

local measure = {}

---@class bench.Figure
---@field seconds number
---@field megabytes number # at the peak

---Runs a command in a folder, and stops everything if it fails.
---@param folder string
---@param command string
function measure.run(folder, command)
  assert(
    os.execute(("cd '%s' && { %s; } >/dev/null </dev/null"):format(folder, command)),
    command .. " failed in " .. folder
  )
end

---@param folder string
---@param command string
---@return bench.Figure
function measure.once(folder, command)
  local start = system.seconds()
  measure.run(folder, "/usr/bin/time -f %M -o .peak " .. command)
  return { seconds = system.seconds() - start, megabytes = tonumber(fs.read(folder .. "/.peak")) / 1024 }
end

---@param rounds bench.Figure[][] # an odd number of pairs
---@return bench.Figure # this and the next are of the round whose ratio is the median
---@return bench.Figure
function measure.median(rounds)
  table.sort(rounds, function(a, b)
    return a[1].seconds / a[2].seconds < b[1].seconds / b[2].seconds
  end)
  local median = rounds[(#rounds + 1) // 2]
  return median[1], median[2]
end

---Measures two things in turn, so that a machine whose speed drifts treats both alike.
---@param rounds integer # an odd number
---@param first fun(): bench.Figure
---@param second fun(): bench.Figure
---@return bench.Figure # this and the next are the median pair
---@return bench.Figure
function measure.pair(rounds, first, second)
  local all = {}
  for i = 1, rounds do
    all[i] = { first(), second() }
  end
  return measure.median(all)
end

---@param work string
---@param own number
---@param baseline number
---@param unit string
---@param most number # the ratio that is aimed at
function measure.row(work, own, baseline, unit, most)
  local ratio = own / baseline
  local shown = most < 1 and ("1/%.0f"):format(1 / ratio) or ("%.2f"):format(ratio)
  local aim = most < 1 and ("1/%.0f"):format(1 / most) or ("%g"):format(most)
  print(
    ("| %s | %.3g %s | %.3g %s | %s | %s | %s |"):format(
      work,
      own,
      unit,
      baseline,
      unit,
      shown,
      aim,
      ratio <= most and "yes" or "no"
    )
  )
  io.stdout:flush()
end

return measure
