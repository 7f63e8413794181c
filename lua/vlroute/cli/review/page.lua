-- Joins an overview and lua/assets/report into one HTML page that needs no other file.
local bundle = require("vlroute.native.bundle")
local json = require("vlroute.native.json")

-- With these out of the data, no name can end the element that holds it.
local ESCAPES = { ["<"] = "\\u003c", [">"] = "\\u003e", ["&"] = "\\u0026" }

---@param name string
---@return string
local function asset(name)
  return (assert(bundle.read("lua/assets/report/" .. name)))
end

---@param overview vlroute.Overview
---@return string
return function(overview)
  local data = json.encode(overview):gsub("[<>&]", ESCAPES)
  local page = asset("page.html"):gsub("{{([%l.]+)}}", function(name)
    return name == "data" and data or asset(name)
  end)
  return page
end
