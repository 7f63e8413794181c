-- This command has a folder because a file named init.lua stands for the folder that it is in.
local models = require("vlroute.model.models")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")

---@param word string
---@return string # as a shell reads it
local function quoted(word)
  return word:find("^[%w_./-]+$") and word or "'" .. word:gsub("'", "'\\''") .. "'"
end

---@param files {project: string, owner: string?}[]
---@param owner vlroute.OwnerName? # only its projects
---@return string # the -p flags that name them
local function flags_for(files, owner)
  local flags = ""
  for _, file in ipairs(files) do
    if (not owner or file.owner == owner) and (file.project ~= "." or files[2]) then
      flags = flags .. " -p " .. quoted(file.project)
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
  for _, file in ipairs(files) do
    local words = file.dbt_options and tables.join({ "  dbt build" }, tables.map(file.dbt_options, quoted))
    rows[#rows + 1] = words and { table.concat(words, " "), "build the tables, if you have not" }
  end
  rows[#rows + 1] = { "  vlroute routes" .. flags_for(files), "see where each view goes" }
  rows[#rows + 1] = { "  vlroute apply" .. flags_for(files), "publish the views" }
  return rows
end

local MACRO_NOTES = {
  written = "Wrote %s: it runs `vlroute apply` after a plan.",
  present = "%s is there already.",
  different = "Kept %s, which differs from this release's. To get that, remove it and run this again.",
}
local CALL_NOTES = {
  added = "Added after_all to %s, which calls it.",
  present = "%s calls it already.",
  missing = "SQLMesh does not call it yet. Add this to %s, with any after_all statements that it has:",
}

---@param hooks vlroute.PlanHook[]
---@return string[]
local function hook_lines(hooks)
  local lines = {}
  for _, hook in ipairs(hooks) do
    lines[#lines + 1] = MACRO_NOTES[hook.macro]:format(hook.file)
    lines[#lines + 1] = CALL_NOTES[hook.call]:format(hook.config)
    lines[#lines + 1] = hook.line
  end
  return lines
end

---@param result {files: vlroute.Scaffold[], hooks: vlroute.PlanHook[]?}
---@param paint vlroute.Paint
---@return string
local function describe(result, paint)
  local lines = {}
  for _, file in ipairs(result.files) do
    lines[#lines + 1] = ("Wrote %s: %s builds this project's tables."):format(
      file.file,
      models.OWNER_TITLES[file.owner]
    )
    for _, gap in ipairs(file.gaps) do
      lines[#lines + 1] = "  still to be filled in: " .. gap
    end
    lines[#lines + 1] = file.schema and ("Wrote %s, with which your editor completes that file."):format(file.schema)
  end
  local rows, next_step = next_commands(result.files), "there"
  if result.hooks then
    tables.extend(lines, hook_lines(result.hooks))
    rows = { { "  sqlmesh" .. flags_for(result.hooks) .. " plan", "build the tables and publish the views" } }
    next_step = "in vlroute.yaml"
  end
  local routing = "\nNext, give each gateway whose views should move a virtual_layer_catalog %s. Then run:\n"
  lines[#lines + 1] = result.files[1] and routing:format(next_step) or "\nNext, run:\n"
  return terminal.harmless(table.concat(lines, "\n")) .. terminal.columns(rows, paint)
end

---@type vlroute.Command
return {
  order = 1,
  summary = "Write a vlroute.yaml for a SQLMesh or dbt project",
  examples = { "vlroute init", "vlroute init -p sales -p finance", "vlroute init --hook" },
  flags = {
    { "--hook", "Also write a macro that makes `sqlmesh plan` publish the views", name = "hook", cli_only = true },
  },
  run = function(options, args)
    local write = args.hook and require("vlroute.cli.scaffold.hook") or require("vlroute.cli.scaffold")
    return write(require("vlroute.api.options")(options, "prod"))
  end,
  text = describe,
}
