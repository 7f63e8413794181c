-- What the real SQLMesh left on DuckDB after each of its commands in the story, and how to leave the same without it.
--
-- recorded.json lists, for each command, its exit status, the time, and the rows of state and the objects that it
-- changed; false stands for one that went. To record anew, run the story with SQLMesh and VLROUTE_RECORD=1.
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local recording = {}

local FILE = "spec/owners/sqlmesh/story/recorded.json"

-- The columns that vlroute reads. The first few tell a row from the others.
local STATE = {
  _versions = { key = 1, "schema_version INT" },
  _environments = {
    key = 1,
    "name TEXT, snapshots TEXT, promoted_snapshot_ids TEXT, start_at TEXT, finalized_ts BIGINT, expiration_ts BIGINT,"
      .. " suffix_target TEXT, catalog_name_override TEXT, normalize_name BOOLEAN",
  },
  _snapshots = { key = 2, "name TEXT, identifier TEXT, version TEXT, unpaused_ts BIGINT, snapshot TEXT" },
  _intervals = {
    key = 3,
    "name TEXT, version TEXT, is_dev BOOLEAN, is_removed BOOLEAN, is_pending_restatement BOOLEAN",
  },
}

local function literals(row, keeps_numbers)
  local cells = tables.map(row, function(value)
    return not value and "NULL" or keeps_numbers and value:match("^%d+$") or "'" .. value:gsub("'", "''") .. "'"
  end)
  return "(" .. table.concat(cells, ", ") .. ")"
end

local function state_rows(box)
  local rows = {}
  for name, columns in pairs(STATE) do
    for _, row in ipairs(box:sql(("SELECT %s FROM sqlmesh_state.sqlmesh.%s"):format(columns[1]:gsub(" %u+", ""), name))) do
      rows[name .. " " .. table.concat(row, " ", 1, columns.key)] = row
    end
  end
  return rows
end

-- Each as the query that makes it, by its type and name.
local function objects(box)
  local found = {}
  local views = [[SELECT database_name || '.' || schema_name || '.' || view_name, sql FROM duckdb_views()
    WHERE NOT internal AND database_name LIKE '%_private']]
  for _, row in ipairs(box:sql(views)) do
    found["VIEW " .. row[1]] = row[2]:match(" AS (SELECT.-);?%s*$")
  end
  local columns = [[SELECT database_name || '.' || schema_name || '.' || table_name,
    string_agg(column_name, ', ' ORDER BY column_index) FROM duckdb_columns() JOIN duckdb_tables()
    USING (database_name, schema_name, table_name) WHERE database_name LIKE '%_private' GROUP BY 1]]
  for _, row in ipairs(box:sql(columns)) do
    local values = tables.map(box:sql("SELECT * FROM " .. row[1] .. " ORDER BY ALL"), function(cells)
      return literals(cells, true)
    end)
    found["TABLE " .. row[1]] = ("SELECT * FROM (VALUES %s) AS t (%s)"):format(table.concat(values, ", "), row[2])
  end
  return found
end

-- What the first `count` commands leave of "state" or of "objects".
local function after(commands, count, part)
  local all = {}
  for i = 1, count do
    for key, value in pairs(commands[i][part]) do
      all[key] = value or nil
    end
  end
  return all
end

local function difference(before, now)
  local changed = {}
  for key in pairs(tables.merge(before, now)) do
    if not tables.equal(before[key], now[key]) then
      changed[key] = now[key] or false
    end
  end
  return changed
end

function recording.add(commands, box, command, status)
  table.insert(commands, {
    command = command,
    status = status,
    now = os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() + 1),
    state = difference(after(commands, #commands, "state"), state_rows(box)),
    objects = difference(after(commands, #commands, "objects"), objects(box)),
  })
end

function recording.save(commands)
  fs.write(FILE, json.encode(commands, 1) .. "\n")
end

function recording.load()
  return json.decode(fs.read_bytes(FILE))
end

local function state_script(rows)
  local statements = { "DROP SCHEMA IF EXISTS {schema} CASCADE", "CREATE SCHEMA {schema}" }
  for name, columns in pairs(STATE) do
    table.insert(statements, ("CREATE TABLE {schema}.%s (%s)"):format(name, columns[1]))
  end
  for key, row in tables.sorted(rows) do
    table.insert(statements, ("INSERT INTO {schema}.%s VALUES %s"):format(key:match("%S+"), literals(row)))
  end
  return table.concat(statements, ";\n")
end

-- Does what one command did, and gives its exit status.
function recording.replay(number, box, warehouse)
  local commands, stages = recording.load(), { {}, {}, {}, {} }
  for key, query in tables.sorted(commands[number].objects) do
    local type, schema = key:match("^(%u+) (.*)%.")
    if query then
      local stage = type == "TABLE" and 1 or schema:find(".sqlmesh__", 1, true) and 2 or 3
      table.insert(stages[stage], "CREATE SCHEMA IF NOT EXISTS " .. schema)
      table.insert(stages[stage], ("CREATE %s%s AS %s"):format(type == "VIEW" and "OR REPLACE " or "", key, query))
    else
      table.insert(stages[4], "DROP " .. key)
    end
  end
  for _, statement in ipairs(tables.join(table.unpack(stages))) do
    warehouse.sql(box, statement)
  end
  warehouse.write_state(box, state_script(after(commands, number, "state")))
  return commands[number].status
end

return recording
