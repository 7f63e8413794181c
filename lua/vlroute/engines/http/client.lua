-- Requests to one origin. Its credentials go nowhere else, and a request is repeated only where that is safe.
local authority_in = require("vlroute.engines.http.authority")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")
local text = require("vlroute.engines.http.text")

---@class vlroute.Problem
---@field is_outage boolean? # the server cannot be used at all, so the next request would fare no better
---@field is_interruption boolean?

---@class vlroute.ClientOptions
---@field url string # the origin, and any path that comes before each request's
---@field title string # what messages call the server
---@field origin vlroute.Origin? # where the config names it
---@field headers table<string, string>?
---@field credentials (fun(): table<string, string>, number?)? # secret headers, and the seconds for which they hold
---@field is_throttled (fun(response: vlroute.Response): boolean?)? # turned away, though not with 429
---@field is_refused (fun(response: vlroute.Response): boolean)? # for its credentials, though not with 401
---@field ca_file string?
---@field env table<string, string>? # whose variables name the authorities to trust, where `ca_file` does not
---@field certificate_file string?
---@field key_file string?
---@field is_unverified boolean?
---@field proxy string? # for https, in place of the environment's
---@field timeout number? # seconds for one try
---@field retries integer?
---@field first_delay number? # seconds before the first retry; it doubles

---@class vlroute.Request
---@field path string # or a whole URL that the server gave, which must be on the same origin
---@field method string? # POST if there is a body, and otherwise GET
---@field query table<string, string|number>?
---@field retry_query table<string, string|number>? # added when it is sent again
---@field headers table<string, string>?
---@field body string?
---@field json any # a body, as JSON
---@field form table<string, string|number>? # a body, as a form
---@field may_redirect boolean? # a redirect is given like any other response, and still not followed
---@field is_repeatable boolean? # it does no harm if it arrives twice; true of GET and DELETE unless this says otherwise

---@class vlroute.Response
---@field status integer
---@field head string # few callers need it, so it is left for `text.headers` to read
---@field body string
---@field json table? # the body, if it is a JSON object or array; an array's null is `json.null`

---@class vlroute.Client
---@field private options vlroute.ClientOptions
---@field private base vlroute.Url
---@field private trust {file: string?, folder: string?}
---@field private grant {headers: table<string, string>, expiry: number}?
---@field private checked table<table, table<string, string>> # lines, by the headers that they were made from
---@field private is_signing_in boolean?
local Client = {}
Client.__index = Client

local NONE = {}
local DEFAULTS = { timeout = 120, retries = 6, first_delay = 0.1 }
local CONNECT_TIMEOUT, LONGEST_DELAY, LONGEST_RETRY_AFTER, LONGEST_EXCERPT = 10, 10, 120, 300
local PASSING_STATUSES = tables.set({ 500, 502, 503, 504 })
-- libcurl's codes for a name that was not found, a connection that was refused or broke, and a time-out.
local PASSING_CODES = tables.set({ 5, 6, 7, 16, 18, 28, 35, 52, 55, 56, 92 })
local UNTRUSTED_CODES = tables.set({ 60, 77 })

---@param options vlroute.ClientOptions
---@return vlroute.Client
function Client.new(options)
  local client = setmetatable({ options = tables.merge(DEFAULTS, options), base = text.url(options.url) }, Client)
  client.checked = setmetatable({}, { __mode = "k" })
  if not client.base then
    client:fail(("the address of %s is not valid"):format(options.title), "give a host's name, and a port up to 65535")
  elseif options.credentials and client.base.scheme == "http" and not text.is_loopback(client.base.host) then
    client:fail(("credentials for %s would travel unencrypted"):format(client:describe()), "use https")
  end
  local is_verified = client.base.scheme == "https" and not options.is_unverified
  local authority = options.ca_file or is_verified and authority_in(options.env or NONE) or nil
  client.trust = authority and fs.is_folder(authority) and { folder = authority } or { file = authority }
  return client
end

---@return string
function Client:describe()
  return ("%s at %s"):format(self.options.title, self.base.origin)
end

---Raises a problem after which it is no use to send the server more.
---@param message string
---@param help string?
---@return any
function Client:fail(message, help)
  problems.raise({ origin = self.options.origin, message = secrets.redact(message), help = help, is_outage = true })
end

---Raises a problem for a response that its caller cannot use.
---@param response vlroute.Response
---@param detail string? # the server's own explanation; by default the start of the body
---@return any
function Client:reject(response, detail)
  -- Secrets go first: a cut could leave half of one.
  detail = secrets.redact(detail or response.body):gsub("[%s%c]+", " ")
  detail = detail:sub(1, utf8.len(detail) and (utf8.offset(detail, LONGEST_EXCERPT + 1) or 0) - 1 or 0)
  local message = ("%s answered with HTTP %d"):format(self:describe(), response.status)
  problems.raise({
    origin = self.options.origin,
    message = detail:find("%S") and message .. ": " .. detail:match("^ ?(.-) ?$") or message,
    help = response.status == 401 and "check the connection's credentials" or nil,
    is_outage = response.status == 401 or response.status == 429 or response.status > 500,
  })
end

---Signs in if that is due. Tasks that come meanwhile wait for the one that is doing so.
---@private
---@return table<string, string>?
function Client:credentials()
  while self.is_signing_in do
    tasks.sleep(0.01)
  end
  if self.options.credentials and not (self.grant and system.seconds() < self.grant.expiry) then
    self.is_signing_in = true
    local ok, headers, lifetime = xpcall(self.options.credentials, problems.trace)
    self.is_signing_in = false
    if not ok then
      error(headers, 0)
    end
    secrets.add(headers.Authorization and headers.Authorization:match("%S+$"))
    self.grant = { headers = headers, expiry = system.seconds() + (lifetime or math.huge) * 0.9 }
  end
  return self.grant and self.grant.headers
end

---@private
---@param request vlroute.Request
---@param is_retry boolean
---@return string
function Client:url(request, is_retry)
  local is_relative = request.path == "" or request.path:find("^/")
  local base = self.base.origin .. (request.path == "" and self.base.path or self.base.path:gsub("/$", ""))
  local url = text.url(is_relative and base .. request.path or request.path)
  if not url or url.origin ~= self.base.origin then
    return self:fail(
      ("%s sent vlroute on to %s, where it will not go"):format(self:describe(), url and url.origin or "a bad address"),
      "connect to the address by which the server knows itself, or have it heed its proxy's X-Forwarded headers"
    )
  end
  local query = tables.merge(request.query, is_retry and request.retry_query or nil)
  if not next(query) then
    return url.origin .. url.path
  end
  return url.origin .. url.path .. (url.path:find("?", 1, true) and "&" or "?") .. text.form(query)
end

---@private
---@param headers table<string, string>
---@return table<string, string> # by name in lower case
function Client:checked_lines(headers)
  local lines = {}
  for key, given in pairs(headers) do
    local name, value = tostring(key), tostring(given)
    if not name:find("^[%w!#$%%&'*+.^_`|~-]+$") or value:find("%c") then
      self:fail(
        ("the header %q for %s cannot be sent"):format(name:match("^[%w-]*"), self.options.title),
        "look for a line break or another stray character in the connection's settings"
      )
    end
    lines[name:lower()] = value == "" and name .. ";" or name .. ": " .. value
  end
  return lines
end

---@private
---@param ... table<string, string> # a later one wins; each is checked once, however many requests send it
---@return string[]
function Client:header_lines(...)
  local by_name, lines = { expect = "Expect:", ["user-agent"] = "User-Agent: vlroute" }, {}
  for _, headers in ipairs({ ... }) do
    self.checked[headers] = self.checked[headers] or self:checked_lines(headers)
    for name, line in pairs(self.checked[headers]) do
      by_name[name] = line
    end
  end
  for _, line in pairs(by_name) do
    lines[#lines + 1] = line
  end
  return lines
end

---@param request vlroute.Request
---@return string? body
---@return string? type
local function content(request)
  if request.json ~= nil then
    return json.encode(request.json), "application/json"
  elseif request.form then
    return text.form(request.form), "application/x-www-form-urlencoded"
  elseif request.body or request.method == "POST" then
    return request.body or "", "text/plain; charset=utf-8"
  end
end

---@private
---@param request vlroute.Request
---@param credentials table<string, string>?
---@param is_retry boolean
---@return vlroute.Transfer
function Client:prepare(request, credentials, is_retry)
  local options, body, type = self.options, content(request)
  local method, is_repeatable = request.method or body and "POST" or "GET", request.is_repeatable
  if is_repeatable == nil then
    is_repeatable = method == "GET" or method == "DELETE"
  end
  local own = { ["Content-Type"] = type }
  return {
    method = method,
    url = self:url(request, is_retry),
    headers = self:header_lines(own, options.headers or NONE, request.headers or NONE, credentials or NONE),
    body = body,
    timeout = options.timeout,
    connect_timeout = CONNECT_TIMEOUT,
    ca_file = self.trust.file,
    ca_folder = self.trust.folder,
    certificate_file = options.certificate_file,
    key_file = options.key_file,
    is_unverified = options.is_unverified,
    is_fresh = not is_repeatable,
    proxy = self.base.scheme == "https" and options.proxy or text.is_loopback(self.base.host) and "" or nil,
  }
end

---@param outcome vlroute.TransferOutcome
---@return vlroute.Response?
local function response_of(outcome)
  if not outcome.status then
    return nil
  end
  local body = assert(outcome.body)
  local decoded = body:find("^%s*[{[]") and json.decode(body) or nil
  return { status = outcome.status, head = assert(outcome.head), body = body, json = decoded }
end

---@private
---@param outcome vlroute.TransferOutcome
---@param response vlroute.Response?
---@param is_repeatable boolean
---@return boolean
function Client:may_retry(outcome, response, is_repeatable)
  if not response then
    return PASSING_CODES[outcome.code] and (is_repeatable or not outcome.was_sent) or false
  elseif response.status == 429 or self.options.is_throttled and self.options.is_throttled(response) then
    return true
  end
  return is_repeatable and PASSING_STATUSES[response.status] or false
end

---@private
---@param retries integer # so far
---@param response vlroute.Response?
---@return number? seconds # nil if it is time to give up
function Client:delay(retries, response)
  local asked = response and text.retry_after(text.headers(response.head)["retry-after"]) or 0
  if retries >= self.options.retries or asked > LONGEST_RETRY_AFTER then
    return nil
  end
  -- Tasks that failed together should not come back together.
  local jitter = 1 + system.random_bytes():byte() / 1024
  return math.max(asked, math.min(self.options.first_delay * 2 ^ retries, LONGEST_DELAY) * jitter)
end

---@private
---@param outcome vlroute.TransferOutcome
---@param response vlroute.Response?
---@return vlroute.Response
function Client:conclude(outcome, response)
  if not response then
    local help = UNTRUSTED_CODES[outcome.code] and "name the file of the authority that signed its certificate"
    local message = outcome.was_sent and "lost the connection to %s: %s" or "cannot reach %s: %s"
    return self:fail(message:format(self:describe(), outcome.reason), help or nil)
  elseif response.status // 100 == 3 then
    local target = text.url(text.headers(response.head).location or "")
    local where = target and target.origin or "another page"
    local message = ("%s redirects to %s, and vlroute follows no redirect"):format(self:describe(), where)
    self:fail(message, "put the server's own address in the connection")
  end
  return response
end

---Gives the last response, whatever its status, and raises a problem if there is none or it is a redirect.
---@param request vlroute.Request
---@return vlroute.Response
function Client:request(request)
  local retries, has_renewed = 0, false
  while true do
    local credentials = self:credentials()
    local transfer = self:prepare(request, credentials, retries > 0)
    local outcome = tasks.transfer(transfer)
    local response = response_of(outcome)
    local is_refused = self.options.is_refused
    local is_unknown = response and (response.status == 401 or is_refused and is_refused(response))
    local is_expired = is_unknown and self.grant and self.grant.expiry < math.huge
    if is_expired and not has_renewed then
      has_renewed = true
      if self.grant.headers == credentials then
        self.grant.expiry = 0
      end
    else
      local delay = self:may_retry(outcome, response, not transfer.is_fresh) and self:delay(retries, response)
      if not delay then
        return request.may_redirect and response or self:conclude(outcome, response)
      end
      tasks.sleep(delay)
      retries = retries + 1
    end
  end
end

return Client
