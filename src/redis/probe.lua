-- Shows where a script runs; see cache/layout.h. Returns the values of its keys.
-- With an argument, returns instead the server's own line of CLUSTER NODES, or why there is none.
if not ARGV[1] then
    return redis.call('MGET', unpack(KEYS))
end
local nodes = redis.pcall('CLUSTER', 'NODES')
return type(nodes) == 'string' and ('\n' .. nodes):match('\n(%S+ %S+ myself,[^\n]*)')
    or 'error: ' .. tostring(nodes.err)
