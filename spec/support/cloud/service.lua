-- What the three stand-ins share above HTTP: tokens, statements that take a while, and results in pages.
local Warehouse = require("spec.support.cloud.warehouse")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local mime = require("mime")
local tables = require("vlroute.base.tables")

local Service = {}
Service.__index = Service

-- `folder` holds public.pem, with which signatures are checked.
function Service.new(dialect, folder)
  local self = setmetatable({ warehouse = Warehouse.new(dialect), folder = folder }, Service)
  self:reset({})
  return self
end

-- From here to `report` are the orders that a spec can give.

function Service:reset(catalogs)
  self.options, self.faults = { polls = 0, page = 1000, token_seconds = 3600 }, {}
  self.tokens, self.issued, self.jobs, self.by_request_id = { ["ready-made-token"] = math.huge }, 0, {}, {}
  self.requests, self.executed, self.cancelled, self.most_running = tables.list(), tables.list(), tables.list(), 0
  self.holders, self.scopes, self.callers, self.tunnels = {}, {}, {}, tables.list()
  self.warehouse.options = self.options
  self.warehouse:reset(catalogs)
end

-- polls: before a statement runs. page: rows in one. most_rows: in a result. token_seconds, token_uses: for which an
-- issued token is said to hold, and really does. stalled: text that keeps a statement running for ever.
-- is_lagging: a table is listed with the columns that it had before, if any. age: seconds, of what is made from now on.
-- is_old: only what Apache Spark knows is taken for a view's comment, and columns are commented one by one.
-- workspace: the id that each request must name, as on a host that serves many.
-- intruder: an entry that someone adds to a dataset's access list just before its next patch.
function Service:set(options)
  self.options = tables.merge(self.options, options)
  self.warehouse.options = self.options
end

-- Answers `times` requests whose "METHOD TARGET BODY" matches `on` with `status`, `body` and `headers`, or without a
-- status hangs up. If it `is_late`, the request has taken effect first.
function Service:inject(fault)
  table.insert(self.faults, tables.merge({ times = 1 }, fault))
end

function Service:heal()
  self.faults = {}
end

function Service:admit(token)
  self.tokens[token] = math.huge
end

function Service:forget_callers()
  self.callers = {}
end

function Service:catalogs()
  return self.warehouse.catalogs
end

function Service:report()
  local report = {}
  for field in pairs(tables.words("requests executed cancelled issued most_running callers scopes tunnels")) do
    report[field] = self[field]
  end
  return report
end

function Service:issue_token(holder, scope)
  self.issued = self.issued + 1
  local token = ("issued-token-%d"):format(self.issued)
  self.tokens[token] = self.options.token_uses or math.huge
  self.holders[token], self.scopes[token] = holder, scope
  return 200, { access_token = token, token_type = "Bearer", expires_in = self.options.token_seconds }
end

function Service:accepts(token)
  local uses = self.tokens[token] or 0
  self.tokens[token or ""] = uses - 1
  return uses > 0
end

-- Checks the token of a request to the warehouse itself, and notes whose it is.
function Service:lets_in(request)
  local token, payer = Service.bearer(request), request.headers["x-goog-user-project"]
  if self:accepts(token) then
    self.callers[(self.holders[token] or "ready") .. (payer and " for " .. payer or "")] = true
    return true
  end
end

function Service.bearer(request)
  return (request.headers.authorization or ""):match("^Bearer (%S+)$")
end

function Service.basic(request)
  return mime.unb64((request.headers.authorization or ""):match("^Basic (%S+)$") or "")
end

local function decode_part(text)
  return mime.unb64(text:gsub("-", "+"):gsub("_", "/") .. ("="):rep(-#text % 4))
end

-- The claims of a JWT that OpenSSL's own program finds rightly signed, and that is valid now for an hour at most.
function Service:claims(jwt)
  local header, claims, signature = (jwt or ""):match("^([%w_-]+)%.([%w_-]+)%.([%w_-]+)$")
  if not header or json.decode(decode_part(header)).alg ~= "RS256" then
    return nil
  end
  if self.verified ~= jwt then
    fs.write(self.folder .. "/signed", header .. "." .. claims)
    fs.write(self.folder .. "/signature", decode_part(signature))
    local verify = "cd '%s' && openssl dgst -sha256 -verify public.pem -signature signature signed >/dev/null 2>&1"
    self.verified = os.execute(verify:format(self.folder)) and jwt
  end
  claims = json.decode(decode_part(claims))
  local is_current = claims.iat <= os.time() and claims.exp > os.time() and claims.exp - claims.iat <= 3600
  return self.verified and is_current and claims or nil
end

-- Takes a statement, which runs once it has been polled often enough.
function Service:submit(sql, session)
  local is_stalled = self.options.stalled and sql:find(self.options.stalled, 1, true)
  local job = { sql = sql, session = session, polls = is_stalled and math.huge or self.options.polls }
  self.jobs[#self.jobs + 1] = job
  job.id = ("job-%d"):format(#self.jobs)
  self.jobs[job.id] = job
  local running = tables.filter(self.jobs, function(other)
    return not other.is_over
  end)
  self.most_running = math.max(self.most_running, #running)
  return job
end

function Service:advance(job)
  if not job.is_over and job.polls <= 0 then
    job.rows, job.error = self.warehouse:execute(job.sql, job.session)
    job.is_over, self.executed[#self.executed + 1] = true, job.sql
  end
  job.polls = job.polls - 1
  return job
end

function Service:cancel(job)
  if not job.is_over then
    job.is_over, job.error = true, { kind = "cancelled", message = "cancelled" }
    self.cancelled[#self.cancelled + 1] = job.sql
  end
end

-- One page of a list, counting from 0, and whether another follows.
function Service:page(list, number)
  local size = self.options.page
  local first = number * size + 1
  return table.move(list, first, math.min(first + size - 1, #list), 1, tables.list()), first + size <= #list
end

function Service.with_nulls(rows)
  return tables.map(rows, function(row)
    return tables.map(row, function(cell)
      return cell or json.null
    end)
  end)
end

-- A request's JSON, if it says that it is JSON and has no field but these.
function Service.body(request, fields)
  local body = request.headers["content-type"] == "application/json" and json.decode(request.body)
  local known = tables.words(fields)
  for field in pairs(body or {}) do
    if not known[field] then
      return nil
    end
  end
  return body or nil
end

return Service
