local json_file = require("vlroute.formats.json_file")
local wording = require("vlroute.base.wording")

---@type vlroute.Command
return {
  order = 51,
  summary = "Fill an empty store from such a copy",
  examples = { "vlroute state import state.json" },
  arguments = { { "file", "What `state export` wrote (default: standard input)", count = "?" } },
  flags = { "yes", "wait" },
  run = function(options, args)
    return require("vlroute.api").import(json_file(args.file ~= "-" and args.file or "/dev/stdin"), options)
  end,
  text = function(result)
    return ("Imported store %s, with %s.\n"):format(result.id, wording.count(result.environments, "environment"))
  end,
}
