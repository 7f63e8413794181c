-- The small formats of HTTP: URLs, headers and forms.
local clock = require("vlroute.base.clock")
local tables = require("vlroute.base.tables")

local text = {}

local PORTS = { http = 80, https = 443 }
local MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"

---@class vlroute.Url
---@field origin string # scheme, host and port, written in one way only
---@field scheme string
---@field host string
---@field path string # with its query; empty, or beginning with a slash

---Reads an http or https URL. Whatever two readers might take differently, such as a user's name, is refused.
---@param url string
---@return vlroute.Url?
function text.url(url)
  local scheme, authority, path = url:match("^(%a+)://([^/]+)(.*)$")
  if not scheme or not PORTS[scheme:lower()] or path:find("[%c ]") then
    return nil
  end
  local host, digits = authority:lower():match("^(.+):(%d%d?%d?%d?%d?)$")
  scheme, host = scheme:lower(), host or authority:lower()
  local port = tonumber(digits or PORTS[scheme])
  if port < 1 or port > 65535 or not (host:find("^[%w._-]+$") or host:find("^%[[%x:.]+%]$")) then
    return nil
  end
  local origin = scheme .. "://" .. host .. (port == PORTS[scheme] and "" or ":" .. port)
  return { origin = origin, scheme = scheme, host = host, path = path }
end

---@param address string # a host, or a URL
---@return string # a URL, without a slash at its end
function text.with_scheme(address)
  return (address:find("://", 1, true) and "" or "https://") .. address:gsub("/+$", "")
end

---@param host string
---@return boolean
function text.is_loopback(host)
  return host == "localhost" or host == "[::1]" or host:find("^127%.%d+%.%d+%.%d+$") ~= nil
end

---Makes any text one part of a path, a query or a form.
---@param value string|number
---@return string
function text.escape(value)
  return (tostring(value):gsub("[^%w._~-]", function(character)
    return ("%%%02X"):format(character:byte())
  end))
end

---@param fields table<string, string|number>
---@return string
function text.form(fields)
  return table.concat(
    tables.map(tables.keys(fields), function(name)
      return text.escape(name) .. "=" .. text.escape(fields[name])
    end),
    "&"
  )
end

---@param head string
---@return table<string, string> # by name in lower case
function text.headers(head)
  local headers = {}
  for name, value in head:gmatch("\n([^:%s]+):[ \t]*([^\r\n]*)") do
    headers[name:lower()] = value
  end
  return headers
end

---@param value string? # of a Retry-After header: seconds, or a date
---@return number? seconds
function text.retry_after(value)
  value = value or ""
  local day, month, year, time = value:match("^%a+, (%d+) (%u%l%l) (%d+) ([%d:]+) GMT")
  local at = month and MONTHS:find(month, 1, true)
  local when = at and clock.parse(("%s-%d-%sT%s"):format(year, at // 3 + 1, day, time))
  if when then
    return math.max(when - os.time(), 0)
  end
  return tonumber(value:match("^%d+%.?%d*") or "")
end

return text
