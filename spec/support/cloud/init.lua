-- A spec's hold on a stand-in for Databricks, Snowflake or BigQuery. Each runs in a process of its own, started
-- on first use and kept until the specs end. service.lua has the orders that it takes.
local Sandbox = require("spec.support.sandbox")
local Site = require("spec.engines.site")
local facts = require("vlroute.model.engine_facts")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local socket = require("socket")

local StandIn = {}
StandIn.__index = StandIn

StandIn.TOKEN = "ready-made-token"

local started = {}

local function start(type)
  local command = "%s run spec/support/cloud/serve.lua %s </dev/null &"
  local pipe <close> = assert(io.popen(command:format(Sandbox.quote(Sandbox.PROGRAM), type)))
  local self = json.decode((assert(pipe:read("l"), "the stand-in did not start")))
  self.address, self.socket = "127.0.0.1:" .. self.port, assert(socket.connect("127.0.0.1", self.control))
  self.url = "https://" .. self.address
  self.socket:settimeout(60)
  return setmetatable(self, StandIn)
end

-- Completes a harness. Each site gets an empty stand-in as `site.server`, and trusts that one's certificate.
function StandIn.harness(type, harness)
  harness.title = "a stand-in for " .. facts[type].title
  harness.unavailable = not pcall(require, "ssl") and "the stand-ins need lua-sec" or nil
  function harness.open(site)
    started[type] = started[type] or start(type)
    site.server = started[type]
    site.server:order("reset", Site.ROLES)
    site.box.env.SSL_CERT_FILE = site.server.folder .. "/authority.pem"
    site.box.env.AZURE_AUTHORITY_HOST = site.server.url
  end
  return harness
end

function StandIn:order(name, argument)
  assert(self.socket:send(json.encode({ name, argument }) .. "\n"))
  return json.decode(assert(self.socket:receive()))[1]
end

function StandIn:private_key()
  return fs.read_bytes(self.folder .. "/private.pem")
end

-- How many entries of one of its logs match a pattern.
function StandIn:count(log, pattern)
  local count = 0
  for _, entry in ipairs(self:order("report")[log]) do
    count = count + (entry:find(pattern) and 1 or 0)
  end
  return count
end

return StandIn
