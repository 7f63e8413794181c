local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 10,
  summary = "List where each model is stored and published",
  examples = { "vlroute routes", "vlroute routes --from-files", "vlroute routes dev -p sales -p finance --format json" },
  arguments = { text.ENV },
  flags = { "from_files" },
  run = require("vlroute.api").routes,
  text = text.routes,
}
