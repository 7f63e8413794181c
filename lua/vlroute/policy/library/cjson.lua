-- lua-cjson as policies have it: keys come in order, and its work counts against the budget.
local cjson = require("cjson")
local guard = require("vlroute.native.guard")
local order = require("vlroute.policy.order")
local readonly = require("vlroute.policy.readonly")

---Its buffers are outside Lua's heap, so it pays for each byte of a text beforehand.
---@param work function
---@param value any
---@return any
local function paid(work, value)
  guard.charge(type(value) == "string" and #value or 0)
  return work(value)
end

---cjson writes each single value, and says whether a table is a list. Only the joining is done here.
---@param write fun(value: any): string
---@param value any
---@return string
local function encode(write, value)
  if type(value) ~= "table" then
    return paid(write, value)
  end
  local outline, items, fields = {}, {}, {}
  for key, item in order.pairs(value) do
    outline[key], items[#items + 1] = true, encode(write, item)
    fields[#items] = paid(write, tostring(key)) .. ":" .. items[#items]
  end
  local text, count = write(outline), 0
  if text:sub(1, 1) == "{" then
    return "{" .. table.concat(fields, ",") .. "}"
  end
  return (text:gsub("true", function()
    count = count + 1
    return items[count]
  end))
end

---An instance with settings of its own. It lacks those that would lift a limit on depth or size.
---@return table
local function new()
  local own = cjson.new()
  own.encode_keep_buffer(false)
  return {
    new = new,
    null = own.null,
    encode_number_precision = own.encode_number_precision,
    encode_invalid_numbers = own.encode_invalid_numbers,
    decode_invalid_numbers = own.decode_invalid_numbers,
    encode_sparse_array = function(convert)
      return own.encode_sparse_array(convert)
    end,
    encode = function(value)
      return encode(own.encode, readonly.copy(value))
    end,
    decode = function(text)
      return paid(own.decode, text)
    end,
  }
end

return new
