-- One name, one model. No policy has a say in this.
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local collisions = {}

---@param report vlroute.Report
---@param message string
---@param notes string[]
---@param help string
local function conflict(report, message, notes, help)
  table.sort(notes)
  report:add({ message = message, notes = notes, help = help })
end

---Keeps one model of each name. An external model gives way to any other, since it only describes a table.
---@generic T: vlroute.RoutedModel
---@param all T[]
---@param config vlroute.Config
---@param report vlroute.Report
---@return T[]
function collisions.distinct(all, config, report)
  local rows = models.rows(all)
  local cases = tables.map(rows, function(model)
    local facts = (config.gateways[model.gateway] or models.NONE).facts
    return facts and facts.compare or "keep"
  end)
  local clashes = resolver.collisions(rows, cases)
  if #clashes == 0 then
    return all
  end
  local kept, dropped = {}, {}
  for _, clash in ipairs(clashes) do
    local first, second = kept[clash[1]] or rows[clash[1]], rows[clash[2]]
    if not models.is_external(first) and not models.is_external(second) then
      conflict(
        report,
        ("two models are named %s"):format(relations.show(first.id < second.id and second or first)),
        { models.note(first), models.note(second) },
        "rename or remove one" .. (first.id ~= second.id and "; this engine does not tell names apart by case" or "")
      )
    end
    if models.is_external(first) and not models.is_external(second) then
      first, second = second, first
    end
    kept[clash[1]], dropped[second] = first, true
  end
  return tables.filter(all, function(model)
    return not dropped[model]
  end)
end

---Reports two views of one name, and a view that would land on another model's table.
---@param all vlroute.ResolvedModel[]
---@param views vlroute.Views
---@param report vlroute.Report
function collisions.check_views(all, views, report)
  local names, cases, holders, given, count = {}, {}, {}, {}, 0 -- the views come first, and only they are `given`
  ---@param model vlroute.ResolvedModel
  ---@param name vlroute.Relation
  ---@param row vlroute.ResolvedModel # the model, or its alias's row
  local function claim(model, name, row)
    count = count + 1
    names[count], cases[count], holders[count] = models.spelled(row, name), views:group(row).compare, model
  end
  for _, model in ipairs(all) do
    for _, view in ipairs(model.views) do
      claim(model, view, view.row or model)
      given[count] = view
    end
  end
  for _, model in ipairs(all) do
    if model.table and not (model.stored and model.shares_table) then
      claim(model, model.table, model)
    end
    for _, row in ipairs(models.is_own(model) and models.NONE or models.rows({ model })) do
      if row.own_view then
        claim(model, row.own_view, row)
      end
    end
  end
  for _, clash in ipairs(resolver.collisions(names, cases)) do
    local view, on_table = given[clash[1]], not given[clash[2]]
    if view and not (on_table and holders[clash[1]] == holders[clash[2]]) then
      local first, second = view.row or holders[clash[1]], (given[clash[2]] or models.NONE).row or holders[clash[2]]
      local name = relations.show(view)
      conflict(
        report,
        on_table and ("the view %s would land on what another model's owner keeps there"):format(name)
          or ("two models would be published as %s"):format(name),
        { models.note(first), models.note(second) },
        "rename one, or give their gateways different values of virtual_layer_catalog"
      )
    end
  end
end

return collisions
