---@type vlroute.Command
return {
  order = 50,
  summary = "Copy the store, vlroute's record of what it has published, as JSON",
  examples = { "vlroute state export > state.json", "vlroute state export state.json" },
  arguments = { { "file", "Where to write it (default: standard output)", count = "?" } },
  flags = { "out" },
  run = function(options, args)
    args.out = args.file or args.out
    return require("vlroute.api").export(options)
  end,
  text = require("vlroute.cli.json"),
}
