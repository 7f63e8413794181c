-- This command has a folder because a file named init.lua stands for the folder that it is in.
local terminal = require("vlroute.cli.terminal")

local BUILDERS = { sqlmesh = "SQLMesh", dbt = "dbt", vlroute = "vlroute" }

---@param files vlroute.Scaffold[]
---@param owner vlroute.OwnerName? # only its projects
---@return string # the -p flags that name them
local function flags_for(files, owner)
  local flags = ""
  for _, file in ipairs(files) do
    if (not owner or file.owner == owner) and (file.project ~= "." or files[2]) then
      local is_plain = file.project:find("^[%w_./-]+$")
      flags = flags .. " -p " .. (is_plain and file.project or "'" .. file.project:gsub("'", "'\\''") .. "'")
    end
  end
  return flags
end

---@param files vlroute.Scaffold[]
---@return string[][]
local function next_commands(files)
  local rows, owners = {}, {}
  for _, file in ipairs(files) do
    owners[file.owner] = true
  end
  if owners.sqlmesh then
    rows[#rows + 1] = { "  sqlmesh" .. flags_for(files, "sqlmesh") .. " plan", "build the tables, if you have not" }
  end
  if owners.dbt then
    rows[#rows + 1] = { "  dbt build", "build the tables, if you have not" }
  end
  rows[#rows + 1] = { "  vlroute routes" .. flags_for(files), "see where each view goes" }
  rows[#rows + 1] = { "  vlroute apply" .. flags_for(files), "publish the views" }
  return rows
end

---@param result {files: vlroute.Scaffold[]}
---@param paint vlroute.Paint
---@return string
local function describe(result, paint)
  local lines = {}
  for _, file in ipairs(result.files) do
    lines[#lines + 1] = ("Wrote %s: %s builds this project's tables."):format(file.file, BUILDERS[file.owner])
    for _, gap in ipairs(file.gaps) do
      lines[#lines + 1] = "  still to be filled in: " .. gap
    end
  end
  lines[#lines + 1] = "\nNext, give each gateway whose views should move a virtual_layer_catalog there. Then run:\n"
  return terminal.harmless(table.concat(lines, "\n")) .. terminal.columns(next_commands(result.files), paint)
end

---@type vlroute.Command
return {
  order = 1,
  summary = "Write a vlroute.yaml for a SQLMesh or dbt project",
  examples = { "vlroute init", "vlroute init -p sales -p finance" },
  run = function(options)
    return require("vlroute.cli.scaffold")(require("vlroute.api.options")(options, "prod"))
  end,
  text = describe,
}
