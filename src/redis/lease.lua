-- Takes or renews an entity's lease, which reads "basis|database". With `claims`, it also takes one
-- that the same database holds for another basis. An empty `mine` only reads.
-- Returns the lease and the checkpoint.
local lease, checkpoint = unpack(KEYS)
local mine, claims, life = unpack(ARGV)

local held = read(lease)
if mine ~= '' and (not held or held == mine and redis.call('PTTL', lease) < 0.8 * life
    or held ~= mine and claims == '1' and held:match('|.*') == mine:match('|.*')) then
    redis.call('DEL', lease) -- so that the SET runs when Redis is out of memory
    redis.call('SET', lease, mine, 'PX', life)
    held = mine
end
return {held or '', read(checkpoint) or ''}
