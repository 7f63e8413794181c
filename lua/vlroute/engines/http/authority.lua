-- Finds the certificate authorities that the environment names, in the order of SQLMesh's and dbt's Python clients.
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")

local VARIABLES = { "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE" }

---@param env table<string, string>
---@return string? # a file or a folder; nil if the system's authorities are to be trusted
return function(env)
  for _, name in ipairs(VARIABLES) do
    local path = env[name] or ""
    if fs.is_file(path) or path ~= "" and fs.is_folder(path) then
      return path
    elseif path ~= "" then
      problems.raise({
        message = ("%s names %s, which does not exist"):format(name, path),
        help = "set it to a file of certificate authorities in PEM, or unset it",
        is_outage = true,
      })
    end
  end
end
