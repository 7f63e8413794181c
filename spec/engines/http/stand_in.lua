-- A small HTTP server in a process of its own, which records its requests.
--
--   local server <close> = StandIn.start([[ return { json = { path = request.path } } ]])
--
-- The handler is Lua with `request` (method, path, headers, body, number) and `kept`, a table that lasts and holds
-- the `port`. It returns a response (status, headers, body or json), "cut" to hang up, or "silence".
-- A response with `together = N` waits until N of them do.
local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")

local StandIn = {}
StandIn.__index = StandIn

function StandIn.start(handler)
  local box = Sandbox.new():write({ handler = handler })
  local command = ("exec %s run spec/engines/http/serve.lua %s %s"):format(
    Sandbox.quote(Sandbox.PROGRAM),
    Sandbox.quote(box:file("handler")),
    Sandbox.quote(box:file("log"))
  )
  local pipe = assert(io.popen(command))
  local port, pid = pipe:read("n", "n")
  assert(pid, "the stand-in did not start")
  return setmetatable({ box = box, pipe = pipe, pid = pid, port = port, url = "http://127.0.0.1:" .. port }, StandIn)
end

-- Each also has `at`, in seconds, and `held`: how many responses were waiting when it came.
function StandIn:requests()
  local requests = {}
  for line in self.box:read("log"):gmatch("(.-)\n") do
    requests[#requests + 1] = json.decode(line)
  end
  return requests
end

function StandIn:__close()
  os.execute("kill " .. self.pid)
  self.pipe:close()
  self.box:remove()
end

---The JSON of a successful response. Any other is rejected, as an engine would.
function StandIn.fetch_json(client, request)
  local response = client:request(request)
  return response.status // 100 == 2 and response.json or client:reject(response)
end

return StandIn
