-- Optional, for an existing hm-dianping database: makes /shop/of/type fast with coordinates.
-- Reads and writes go on while it is built. schema.sql has this index already.
ALTER TABLE tb_shop ADD KEY nearby (type_id, y, x), ALGORITHM = INPLACE, LOCK = NONE;
