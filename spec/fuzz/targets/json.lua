-- JSON, which must read back as it was written; and the same as the store's records.
local exact = require("spec.fuzz.exact")
local json = require("vlroute.native.json")
local shapes = require("vlroute.state.shapes")
local transfer = require("vlroute.store.transfer")

local EMPTY_STORE = {
  holds_records = function()
    return false
  end,
  commit = function() end,
}

return function(input)
  exact.decode()
  json.decode(input, { only = { a = true, records = { ["*"] = { id = true } } } })
  local value, reason = json.decode(input, { nulls = #input % 2 == 0 })
  if reason then
    return
  end
  local text = json.encode(value, #input % 3)
  local again, fault = json.decode(text, { nulls = true })
  assert(not fault, fault)
  assert(not utf8.len(input) or json.encode(again, #input % 3) == text, "it does not read back as it was written")
  shapes.fault("snapshot/prod/1", value)
  transfer.import(EMPTY_STORE, value)
end
