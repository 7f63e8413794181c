-- A run of the program that goes on while a spec does something else.
local system = require("vlroute.native.system")

local Background = {}
Background.__index = Background

local count = 0

function Background.start(box, arguments)
  count = count + 1
  local self = setmetatable({ box = box, name = ".run" .. count }, Background)
  -- Without job control, a shell's background jobs ignore SIGINT.
  local script =
    '(set -m; "$VLROUTE" %s >NAME.out 2>NAME.err & echo $! >NAME.pid; wait $!; echo $? >NAME.rc) &>/dev/null &'
  box:shell(script:gsub("NAME", self.name):format(arguments))
  self.pid = self:await("pid", "%d+\n")
  return self
end

-- Waits until the file with this suffix matches a pattern, and gives the match.
function Background:await(suffix, pattern)
  local file = self.name .. "." .. suffix
  for _ = 1, 6000 do
    local found = self.box:exists(file) and self.box:read(file):match(pattern)
    if found then
      return found
    end
    system.sleep(0.02)
  end
  error(("the run's %s never matched %s"):format(suffix, pattern), 2)
end

function Background:is_running()
  return not self.box:exists(self.name .. ".rc")
end

function Background:signal(name)
  assert(os.execute(("kill -%s %s"):format(name, self.pid)))
end

-- Waits for its end, and gives its status, `out` and `err`.
function Background:finish()
  local status = tonumber(self:await("rc", "%d+\n"))
  return { status = status, out = self.box:read(self.name .. ".out"), err = self.box:read(self.name .. ".err") }
end

return Background
