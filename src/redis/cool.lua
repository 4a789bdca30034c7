-- Makes a hot id ordinary again, and returns 1 if it was hot. With layout = logical it does
-- nothing, because such an entry must never be deleted.
if is_logical or redis.call('DEL', hot) == 0 then
    return 0
end
-- The hot entry may have hidden an old plain entry, and a load for a pin may be in flight.
redis.call('DEL', plain, lock)
return 1
