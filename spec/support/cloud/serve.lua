-- vlroute run serve.lua ENGINE: one stand-in, over TLS on loopback. It prints its ports and its folder of keys,
-- takes orders (a line of JSON each) from the first to connect to the second port, and ends when that one leaves.
package.path = "./?.lua;" .. package.path
local Service = require("spec.support.cloud.service")
local issuers = require("spec.support.cloud.issuers")
local json = require("vlroute.native.json")
local socket = require("socket")
local ssl = require("ssl")
local tables = require("vlroute.base.tables")
local url = require("socket.url")

local engine = require("spec.support.cloud." .. arg[1])

local function make_keys()
  local maker <close> = assert(io.popen([[set -e; cd "$(mktemp -d)"; exec 2>/dev/null
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.pem -out authority.pem \
      -days 2 -subj /CN=stand-in -addext subjectAltName=IP:127.0.0.1
    openssl genrsa -out private.pem 2048; openssl pkey -in private.pem -pubout -out public.pem; pwd]]))
  return (assert(maker:read("l"), "openssl could not make the keys"))
end

local folder = make_keys()
local tls = assert(ssl.newcontext({
  mode = "server",
  protocol = "any",
  key = folder .. "/tls.pem",
  certificate = folder .. "/authority.pem",
}))
local service = Service.new(engine.dialect, folder)
if arg[1] == "databricks" and os.getenv("VLROUTE_SPARK") then -- see tools/check-spark
  require("spec.support.cloud.spark")(service.warehouse, os.getenv("VLROUTE_SPARK"), os.getenv("VLROUTE_SPARK_FOLDER"))
end

local function read_form(text)
  local fields = {}
  for name, value in text:gmatch("([^&=]+)=([^&]*)") do
    fields[url.unescape(name)] = url.unescape((value:gsub("+", " ")))
  end
  return fields
end

local function read_request(connection)
  local method, target = (connection:receive() or ""):match("^(%u+) (/%S*) HTTP/1%.1$")
  if not method then
    return nil
  end
  local path, query = target:match("^([^?]*)%??(.*)$")
  local request = { method = method, path = path, query = read_form(query), headers = {}, segments = {} }
  for segment in path:gmatch("[^/]+") do
    table.insert(request.segments, url.unescape(segment))
  end
  repeat
    local name, value = (connection:receive() or ""):match("^([^:]+): *(.*)$")
    request.headers[(name or ""):lower()] = value
  until not name
  local length = tonumber(request.headers["content-length"]) or 0
  request.body = length > 0 and connection:receive(length) or ""
  request.form = request.headers["content-type"] == "application/x-www-form-urlencoded" and read_form(request.body)
    or nil
  request.line = ("%s %s %s"):format(method, target, request.body)
  return request
end

local function send(connection, status, body, headers)
  body = type(body) == "string" and body or json.encode(body or {})
  local lines = { ("HTTP/1.1 %d -"):format(status), "Content-Type: application/json", "Content-Length: " .. #body }
  for name, value in pairs(headers or {}) do
    lines[#lines + 1] = name .. ": " .. value
  end
  return connection:send(table.concat(lines, "\r\n") .. "\r\n\r\n" .. body)
end

local function answer(request)
  local status, body = issuers.answer(service, request)
  if status then
    return status, body
  end
  return engine.answer(service, request)
end

-- Gives a false value if the connection is to be closed.
local function serve(connection)
  local request = read_request(connection)
  if not request then
    return false
  end
  table.insert(service.requests, request.line)
  local fault = tables.filter(service.faults, function(candidate)
    return candidate.times > 0 and request.line:find(candidate.on)
  end)[1]
  if not fault then
    return send(connection, answer(request))
  end
  fault.times = fault.times - 1
  if fault.is_late then
    answer(request)
  end
  return fault.status and send(connection, fault.status, fault.body, fault.headers)
end

-- As a proxy, it has tunnels only to itself.
local function open_tunnel(plain)
  local line, login = plain:receive(), ""
  repeat
    local header = plain:receive() or ""
    login = header:match("^Proxy%-Authorization: Basic (%S+)") or login
  until header == ""
  table.insert(service.tunnels, line:gsub("HTTP/1.1$", "") .. (require("mime").unb64(login) or ""))
  plain:send("HTTP/1.1 200 Connected\r\n\r\n")
end

local function accept(listener, prepare)
  local plain = assert(listener:accept())
  if prepare then
    prepare(plain)
  end
  plain:setoption("tcp-nodelay", true)
  local connection = assert(ssl.wrap(plain, tls))
  connection:settimeout(10)
  if connection:dohandshake() then
    return connection
  end
  connection:close()
end

local listener, control = assert(socket.bind("127.0.0.1", 0, 300)), assert(socket.bind("127.0.0.1", 0))
local proxy = assert(socket.bind("127.0.0.1", 0))
local function port_of(server)
  return (select(2, server:getsockname()))
end
print(
  json.encode({ port = port_of(listener), control = port_of(control), proxy_port = port_of(proxy), folder = folder })
)
io.stdout:flush()
control:settimeout(60)
local master = control:accept()
local connections = {}
while master do
  local ready = socket.select(tables.extend({ master, listener, proxy }, connections))
  connections = tables.filter(connections, function(connection)
    local stays = not ready[connection] or serve(connection)
    if not stays then
      connection:close()
    end
    return stays
  end)
  connections[#connections + 1] = ready[listener] and accept(listener) or nil
  connections[#connections + 1] = ready[proxy] and accept(proxy, open_tunnel) or nil
  if ready[master] then
    local order = json.decode(master:receive() or "")
    master = order and master:send(json.encode({ service[order[1]](service, order[2]) }) .. "\n") and master
  end
end
os.execute(("rm -r '%s'"):format(folder))
