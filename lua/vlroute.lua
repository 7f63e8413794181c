-- What `require "vlroute"` gives: the functions of vlroute/api/init.lua, the libraries, and the command line.
local expect = require("vlroute.base.expect")

local PARTS = {
  csv = "vlroute.policy.library.csv",
  json = "vlroute.policy.library.json",
  resolver = "vlroute.policy.library.resolver",
  testing = "vlroute.api.testing",
}

---@class vlroute
---@field csv vlroute.Csv
---@field json vlroute.Json
---@field resolver vlroute.Resolver
---@field testing vlroute.Testing
local vlroute = setmetatable(require("vlroute.api"), {
  __index = function(_, name)
    return PARTS[name] and require(PARTS[name]) or nil
  end,
})

vlroute.version = require("vlroute.native.bundle").version

---An argparse parser for a script's own arguments. Wrong usage ends the process with status 2.
---@param description string?
---@return table
function vlroute.parser(description)
  expect("description", description, "string", true)
  return require("vlroute.cli.parser")(description)
end

---Runs a command line. The host calls this.
---@param arguments string[]
---@return integer status
function vlroute.main(arguments)
  expect("arguments", arguments, "table")
  if arguments[1] == "--version" then
    io.stdout:write("vlroute ", vlroute.version, "\n")
    return 0
  end
  return require("vlroute.cli").main(arguments)
end

return vlroute
