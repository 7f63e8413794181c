-- Works out from the results of dbt's runs which models were built, and which failed or failed a test.
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local provenance = require("vlroute.owners.dbt.provenance")
local read_json = require("vlroute.formats.json_file")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local outcome = {}

local PASSED = tables.words("success reused pass warn")
local BUILD_FAILURES = { error = "failed", skipped = "was skipped", ["partial success"] = "failed in some batches" }

local TEST = { attached_node = true, file_key_name = true, depends_on = { nodes = true } }

---@param id string
---@return boolean
local function is_test(id)
  return id:find("^test%.") ~= nil or id:find("^unit_test%.") ~= nil
end

---A status that vlroute does not know is a failure. A skipped test is none: what kept it from running is.
---@param id string
---@param status string
---@return boolean
local function has_failed(id, status)
  return not PASSED[status] and status ~= "no-op" and not (status == "skipped" and is_test(id))
end

---@param run vlroute.DbtRun
---@return boolean
function outcome.has_failures(run)
  for id, status in pairs(run.is_telling and run.statuses or {}) do
    if has_failed(id, status) then
      return true
    end
  end
  return false
end

---@param manifest string
---@return table<string, table> # its tests and other nodes, by id
local function read_tests(manifest)
  local only = { nodes = { ["*"] = TEST }, unit_tests = { ["*"] = TEST } }
  local root = fs.is_file(manifest) and read_json(manifest, { only = only })
  local function section(name)
    return type(root) == "table" and type(root[name]) == "table" and root[name] or nil
  end
  return tables.merge(section("nodes"), section("unit_tests"))
end

---A test that is written under a model or a source is about that alone, even if it reads others, as `relationships` does.
---@param test table
---@return string[] # ids of the nodes that it is about
local function subjects(test)
  local parents = type(test.depends_on) == "table" and test.depends_on.nodes
  if tostring(test.file_key_name):find("^sources%.") then
    return {}
  end
  return tables.map(
    test.attached_node and { test.attached_node } or type(parents) == "table" and parents or {},
    tostring
  )
end

---@param failed table<string, vlroute.DbtRun> # by the id of each test that failed: the run that says so
---@param manifest string? # without it, the one beside each run's results
---@return table<string, string[]> # those ids, by the ids of the nodes that the tests are about
local function blame(failed, manifest)
  local blamed, tests = {}, {}
  for id, run in tables.sorted(failed) do
    local path = manifest or fs.join(fs.folder(run.file), "manifest.json")
    tests[path] = tests[path] or read_tests(path)
    local test = tests[path][id]
    if type(test) == "table" then
      for _, subject in ipairs(subjects(test)) do
        tables.add_to(blamed, subject, id)
      end
    elseif not run.is_unasked then
      problems.raise({
        origin = { file = run.file },
        message = ("%s failed, and %s does not say which model it tests"):format(id, path),
        help = "name the manifest of the same run with --dbt-manifest",
      })
    end
  end
  return blamed
end

---@param ids string[] # of tests
---@return string
local function failed_tests(ids)
  local names = tables.map(ids, function(id)
    return id:match("^test%.[^.]*%.([^.]*)") or id:match("[^.]*$")
  end)
  return ("failed the %s %s"):format(names[2] and "tests" or "test", wording.series(names))
end

---@param runs vlroute.DbtRun[] # oldest first: of each node, the last word counts
---@param manifest string?
---@return vlroute.Outcome
function outcome.of(runs, manifest)
  local found, last = { failures = {}, built = {}, passed = {}, has_results = runs[1] ~= nil }, {}
  for _, run in ipairs(runs) do
    for id in pairs(run.is_telling and run.statuses or {}) do
      last[id] = run
    end
    if run.is_telling then
      found.is_slim, found.is_vouched = run.is_deferred, not run.is_unasked
    end
  end
  local tests = {}
  for id, run in pairs(last) do
    local status = run.statuses[id]
    found.passed[id] = PASSED[status]
    if is_test(id) then
      tests[id] = has_failed(id, status) and run or nil
    elseif has_failed(id, status) then
      local reason = BUILD_FAILURES[status] or ("has the status %q"):format(status)
      found.failures[provenance.node(id)] = { reason = reason, failed = { id } }
    else
      found.built[provenance.node(id)] = PASSED[status]
    end
  end
  for id, failed in pairs(blame(tests, manifest)) do
    local node = provenance.node(id)
    local own = found.failures[node]
    -- dbt skips a model whose unit test has failed, and the test is the better reason.
    local reason = own and own.reason ~= BUILD_FAILURES.skipped and own.reason or failed_tests(failed)
    found.failures[node] = { reason = reason, failed = tables.join(own and own.failed or {}, failed) }
  end
  return found
end

return outcome
