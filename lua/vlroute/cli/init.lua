-- The command line: a thin client of the API. Results go to standard output, all else to standard error.
local arguments = require("vlroute.cli.arguments")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local registry = require("vlroute.cli.registry")
local secrets = require("vlroute.base.secrets")
local status = require("vlroute.cli.status")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")

local cli = {}

---In `-p a b`, which is what a shell makes of `-p *`, b is the environment.
---@param options vlroute.GivenOptions
local function warn_of_stray_project(options)
  local word = options.environment
  if not word or word == "prod" or options.config or not fs.is_folder(word) then
    return
  end
  local is_loaded = tables.set(tables.map(options.projects or {}, fs.canonical))[fs.canonical(word)]
  if not is_loaded and require("vlroute.config.sources").any_file(word) then
    terminal.tell({
      severity = "warning",
      message = ("%s is a project's folder, but here it names the environment"):format(word),
      help = "to load it, give it a -p of its own",
    })
  end
end

---@param text string
---@param file string? # standard output if it is nil or -
local function deliver(text, file)
  if file and file ~= "-" then
    fs.write(file, text)
    return
  end
  local written, reason = io.stdout:write(text)
  if written then
    written, reason = io.stdout:flush()
  end
  if not written then
    problems.raise({ message = "the result cannot be written: " .. tostring(reason) })
  end
end

---@param invocation vlroute.Invocation
---@return integer status
local function run(invocation)
  local command, args, options = invocation.command, invocation.args, invocation.options
  warn_of_stray_project(options)
  options.on_warning, options.on_progress = terminal.tell, terminal.progress()
  if command.preview and not args.yes then
    function options.confirm(result)
      return terminal.confirm(command.preview(result, terminal.painter(io.stderr)))
    end
  end
  local result, exit_status = command.run(options, args)
  terminal.clear_progress()
  local formats = tables.merge({ text = command.text }, command.formats)
  local render = formats[args.format or "text"] or require("vlroute.cli.json") ---@type vlroute.Printer
  deliver(render(result, terminal.painter(io.stdout)), args.out)
  return exit_status or status.DONE
end

---@param words string[]
---@return integer status
function cli.main(words)
  if words[1] == "help" then
    words = tables.extend(table.move(words, 2, math.min(#words, 3), 1, {}), { "--help" })
  end
  if not words[1] then
    io.stderr:write(registry.overview())
    return status.WRONG_USAGE
  elseif arguments.asks_for_overview(words) then
    io.stdout:write(registry.overview())
    return status.DONE
  end
  local invocation, wrong_usage = arguments.parse(words)
  if not invocation then
    terminal.tell(assert(wrong_usage))
    return status.WRONG_USAGE
  end
  local ok, outcome = xpcall(run, problems.trace, invocation) ---@type boolean, any
  if ok then
    return outcome
  elseif problems.is_failure(outcome) then
    terminal.tell_all(outcome.problems)
  else
    terminal.tell({ message = secrets.redact(tostring(outcome)) })
  end
  return status.ERROR
end

return cli
