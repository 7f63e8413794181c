-- Runs busted inside the host, where the native modules are: vlroute run spec/run.lua [BUSTED_ARGUMENT...]
package.path = "./?.lua;" .. package.path
table.insert(arg, 1, "--output=spec/support/reporter.lua")
table.insert(arg, 1, "--no-auto-insulate")
require("busted.runner")({ standalone = false })
