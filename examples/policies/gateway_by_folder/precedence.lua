-- Gives the models under models/NAME/ to the gateway NAME, if there is one.
local precedence = {}

---@type vlroute.Override
function precedence.gateway(model, ctx)
  local folder = model.path:lower():match("^models/([^/]+)/")
  if folder and ctx.gateways[folder] and not model.gateway then
    return folder, ("it is under models/%s/"):format(folder)
  end
end

return precedence
