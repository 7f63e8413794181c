-- The command line: a thin client of the API. Results go to standard output, all else to standard error.
local arguments = require("vlroute.cli.arguments")
local problems = require("vlroute.problems")
local secrets = require("vlroute.secrets")
local terminal = require("vlroute.cli.terminal")

local cli = {}

local DONE, ERROR, WRONG_USAGE = 0, 1, 2

---@param command vlroute.Command
---@param args table
---@param options table
---@return integer status
local function run(command, args, options)
  options.on_warning, options.on_progress = terminal.tell, terminal.progress()
  if command.preview and not args.yes then
    function options.confirm(result)
      return terminal.confirm(function(paint)
        return command.preview(result, paint)
      end)
    end
  end
  local result = command.run(options, args)
  terminal.clear_progress()
  local render = command.formats[args.format or "text"] or require("vlroute.cli.json")
  local written, reason = io.stdout:write(render(result, terminal.painter(io.stdout)))
  if written then
    written, reason = io.stdout:flush()
  end
  if not written then
    problems.raise({ message = "the result cannot be written: " .. tostring(reason) })
  end
  return command.status and command.status(result, args) or DONE
end

---@param words string[]
---@return integer status
function cli.main(words)
  if words[1] == "help" and words[2] then
    words = { words[2], words[3] or "--help", words[3] and "--help" }
  elseif words[1] == "help" or words[1] == "--help" or words[1] == "-h" or not words[1] then
    (words[1] and io.stdout or io.stderr):write(arguments.overview())
    return words[1] and DONE or WRONG_USAGE
  end
  local command, args, options = arguments.parse(words)
  if not command then
    terminal.tell({
      message = args --[[@as string]],
    })
    return WRONG_USAGE
  end
  local ok, outcome = xpcall(run, problems.trace, command, args, options)
  if ok then
    return outcome
  elseif problems.is_failure(outcome) then
    for _, problem in
      ipairs((outcome --[[@as vlroute.Failure]]).problems)
    do
      terminal.tell(problem)
    end
  else
    terminal.tell({ message = secrets.redact(tostring(outcome)) })
  end
  return ERROR
end

return cli
