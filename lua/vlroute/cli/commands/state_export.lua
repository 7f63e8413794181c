local json = require("vlroute.native.json")

---@param export vlroute.Export
---@return string
local function as_json(export)
  return json.encode(export, 2) .. "\n"
end

---@type vlroute.Command
return {
  order = 50,
  summary = "Copy the store as JSON",
  examples = { "vlroute state export > state.json", "vlroute state export state.json" },
  arguments = { { "file", "Where to write it (default: standard output)", count = "?" } },
  flags = { "out" },
  run = require("vlroute.api").export,
  formats = { text = as_json, json = as_json },
  destination = function(args)
    return args.file or args.out
  end,
}
