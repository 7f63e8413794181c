local fs = require("vlroute.fs")
local json = require("vlroute.native.json")

---@param result {text: string}
---@return string
local function as_is(result)
  return result.text
end

---@type vlroute.Command
return {
  order = 50,
  summary = "Copy the store as JSON",
  examples = { "vlroute state export > state.json", "vlroute state export state.json" },
  arguments = { { "file", "Where to write it (default: standard output)", count = "?" } },
  flags = { "out" },
  run = function(options, args)
    local text, file = json.encode(require("vlroute").export(options), 2) .. "\n", args.file or args.out
    if file and file ~= "-" then
      fs.write(file, text)
      return { text = "" }
    end
    return { text = text }
  end,
  formats = { text = as_is, json = as_is },
}
