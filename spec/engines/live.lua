-- Harnesses for the real Databricks, Snowflake and BigQuery: one for each whose variable is set, as spec/README.md says.
-- Each test's schemas have a random prefix. Only those are written to, and they are dropped when it ends.
local facts = require("vlroute.model.engine_facts")
local grants = require("vlroute.model.grants")
local json = require("vlroute.native.json")
local resolver = require("vlroute.native.resolver")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local live = { harnesses = {}, TYPES = { "bigquery", "databricks", "snowflake" } }

-- The stand-ins take characters in names that these services do not.
local ODD = { bigquery = " -", databricks = "-" }

-- The variables with which a connection finds its way and signs in, by name or by their first word.
local PASSED_ON = tables.words(
  "HOME SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE https_proxy HTTPS_PROXY no_proxy NO_PROXY"
    .. " ACTIONS_ ARM_ AZURE_ CLOUDSDK_ DATABRICKS_ GOOGLE_"
)

function live.variable(type)
  return "VLROUTE_LIVE_" .. type:upper()
end

local function is_pair(list)
  return list == nil or tables.is_list_of(list, function(item)
    return type(item) == "string"
  end) and #list == 2
end

-- An error never quotes the text, which holds a secret.
local function read(engine_type, text)
  local given, key = json.decode(text), facts[engine_type].catalog_key
  local function demand(condition, what)
    return condition or error(("%s should be a JSON object with %s"):format(live.variable(engine_type), what), 0)
  end
  demand(type(given) == "table" and type(given.connection) == "table", "a `connection`")
  demand(given.connection[key], ("a `%s` in its connection"):format(key))
  demand(is_pair(given.catalogs), "two further `catalogs`, or none")
  demand(is_pair(given.readers), "two `readers`, or none")
  local known = tables.merge(given, tables.words("connection catalogs readers"))
  demand(#tables.keys(known) == 3, "no keys but `connection`, `catalogs` and `readers`")
  return given
end

-- By role: the grants on each catalog itself.
local function catalog_grants(site)
  local found = {}
  for _, role in ipairs({ "a_physical", "a_published", "spare" }) do
    local catalog = site:object(role)
    found[role] = site.harness.principals and site:engine():list_grants({ catalog }, catalog.catalog)[catalog.id] or {}
  end
  return found
end

-- Takes back the use of a catalog from the two readers, unless they had it before the test.
local function restore_grants(site)
  local engine, is_reader = site:engine(), {}
  for _, principal in ipairs(site:principals()) do
    is_reader[assert(engine:as_grant("select", principal)).principal] = true
  end
  for role, present in pairs(catalog_grants(site)) do
    for _, grant in ipairs(grants.without(present, site.earlier_grants[role])) do
      if is_reader[grant.principal] then
        site:run(site:object(role), engine:revoke(site:object(role), grant))
      end
    end
  end
end

local function drop_own(site, role)
  local engine, listing = site:engine(), site:own_listing(role)
  for _, listed in ipairs(listing.objects) do
    local object = site:object(role, listed.schema, listed.name)
    site:run(object, engine:drop(object, listed.type))
  end
  for _, name in ipairs(listing.schemas) do
    site:run(site:object(role, name), engine:drop_schema(site:object(role, name)))
  end
end

local function harness_for(type, given)
  local key = facts[type].catalog_key
  local own = given.connection[key]
  local published, moved = table.unpack(given.catalogs or { own, own })
  local stand_in = require("spec.engines.harnesses." .. type)
  local harness = {
    title = "the real " .. facts[type].title,
    server = "live",
    is_live = true,
    has_one_catalog = not given.catalogs,
    catalogs = { a_physical = own, b_physical = own, a_published = published, b_published = moved, spare = moved },
    odd = ODD[type] or stand_in.odd,
    odd_in_schema = stand_in.odd_in_schema,
    asked_of_each = stand_in.asked_of_each,
    sender = stand_in.sender,
  }
  function harness.connection(_, catalog)
    return tables.merge(given.connection, { type = type, [key] = catalog })
  end
  function harness.open(site)
    site.prefix, site.earlier_grants = "vlroute_test_" .. resolver.hash(system.random_bytes()):sub(1, 10) .. "_", nil
    for name, value in pairs(system.environment()) do
      site.box.env[name] = (PASSED_ON[name] or PASSED_ON[name:match("^%u+_")]) and value or site.box.env[name]
    end
    site.earlier_grants = catalog_grants(site)
  end
  -- What fails in one catalog does not keep the others from being cleared.
  function harness.close(site)
    local faults = {}
    for _, role in ipairs({ "spare", "a_published", "a_physical" }) do
      faults[#faults + 1] = select(2, pcall(drop_own, site, role))
    end
    if harness.principals and site.earlier_grants then
      faults[#faults + 1] = select(2, pcall(restore_grants, site))
    end
    site:engine():close()
    assert(not faults[1], ("schemas with %s in their names may be left: %s"):format(site.prefix, faults[1]))
  end
  if given.readers then
    function harness.principals()
      return given.readers
    end
    function harness.reader(_, name)
      return given.readers[name == "guest" and 2 or 1]
    end
  end
  return harness
end

for _, type in ipairs(live.TYPES) do
  local text = os.getenv(live.variable(type)) or ""
  live.harnesses[#live.harnesses + 1] = text ~= "" and harness_for(type, read(type, text)) or nil
end

return live
