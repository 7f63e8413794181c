-- serve.lua HANDLER LOG: an HTTP server on a free loopback port. spec/engines/http/stand_in.lua starts it.
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local socket = require("socket")
local system = require("vlroute.native.system")
local text = require("vlroute.engines.http.text")

local LONGEST_IDLE = 900 -- seconds, should the spec that started it die

local listener = assert(socket.bind("127.0.0.1", 0, 256))
local port = math.tointeger(tonumber((select(2, listener:getsockname()))))
local log, count, held = assert(io.open(arg[2], "w")), 0, {}
local handle = assert(load("local request, kept = ...\n" .. fs.read_bytes(arg[1]), "=handler"))
local kept, sockets = { port = port }, { listener }

local function read_request(peer)
  local lines = {}
  repeat
    local line = peer:receive("*l")
    if not line then
      return nil
    end
    lines[#lines + 1] = line
  until line == ""
  local method, path = lines[1]:match("^(%S+) (%S+)")
  local headers = text.headers(table.concat(lines, "\n"))
  local length = tonumber(headers["content-length"] or 0)
  return { method = method, path = path, headers = headers, body = length > 0 and peer:receive(length) or "" }
end

local function hang_up(peer)
  peer:close()
  for i, open in ipairs(sockets) do
    if open == peer then
      return table.remove(sockets, i)
    end
  end
end

local function answer(peer, response)
  local body = response.json and json.encode(response.json) or response.body or ""
  local lines = { ("HTTP/1.1 %d X"):format(response.status or 200), "Content-Length: " .. #body }
  for name, value in pairs(response.headers or {}) do
    lines[#lines + 1] = name .. ": " .. value
  end
  peer:send(table.concat(lines, "\r\n") .. "\r\n\r\n" .. body)
end

local function serve(peer)
  local request = read_request(peer)
  if not request then
    return hang_up(peer)
  end
  count = count + 1
  request.number, request.held, request.at = count, #held, system.seconds()
  log:write(json.encode(request), "\n"):flush()
  local response = handle(request, kept)
  if response == "cut" then
    hang_up(peer)
  elseif response ~= "silence" then
    held[#held + 1] = { peer, response }
    if #held >= (response.together or 0) then
      for _, due in ipairs(held) do
        answer(table.unpack(due))
      end
      held = {}
    end
  end
end

io.stdout:write(port, " ", (system.process()), "\n"):flush()
repeat
  local ready = socket.select(sockets, nil, LONGEST_IDLE)
  for _, peer in ipairs(ready) do
    if peer == listener then
      sockets[#sockets + 1] = listener:accept()
    else
      serve(peer)
    end
  end
until not ready[1]
