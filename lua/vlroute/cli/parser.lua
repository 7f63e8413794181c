-- A parser for a script's own arguments, which treats wrong usage as vlroute does.
local argparse = require("argparse")
local status = require("vlroute.cli.status")
local terminal = require("vlroute.cli.terminal")

---@param description string?
---@return table
return function(description)
  local name = "vlroute run " .. (arg and arg[0] or "SCRIPT")
  local parser = argparse(name, description, "It takes vlroute's common flags too: see `vlroute run --help`.")
  function parser.error(_, message)
    terminal.tell({ message = message, help = ("see `%s --help`"):format(name) })
    os.exit(status.WRONG_USAGE, true)
  end
  return parser
end
