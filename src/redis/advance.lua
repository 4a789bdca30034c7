-- Atomically invalidates some ids and replaces the checkpoint with `after`. Does nothing if the
-- checkpoint is no longer `before`.
--   KEYS: the checkpoint, then the lock, plain and hot key of each id.
--   ARGV: the channel, `before`, `after`, then the notice of each id.
-- Returns the checkpoint as it is now, then for each id that was invalidated, 1 if it is hot or 0.
local checkpoint, before, after = KEYS[1], ARGV[2], ARGV[3]

local found = read(checkpoint) or ''
if found ~= before then
    return {found}
end
redis.call('DEL', checkpoint) -- so that the SET runs when Redis is out of memory

local result = {after}
for n = 1, #ARGV - 3 do
    result[n + 1] = invalidate(KEYS[3 * n - 1], KEYS[3 * n], KEYS[3 * n + 1], ARGV[3 + n])
end
redis.call('SET', checkpoint, after)
return result
