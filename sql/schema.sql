-- The tables of hm-dianping's shops. Load into a database of your choice:
--   mariadb shopcache < sql/schema.sql

CREATE TABLE IF NOT EXISTS tb_shop_type (
  id          BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
  name        VARCHAR(32),
  icon        VARCHAR(255),
  sort        INT UNSIGNED,
  create_time TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP,
  update_time TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

CREATE TABLE IF NOT EXISTS tb_shop (
  id          BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
  name        VARCHAR(128) NOT NULL,
  type_id     BIGINT UNSIGNED NOT NULL,
  images      VARCHAR(1024) NOT NULL COMMENT 'URLs, joined by commas',
  area        VARCHAR(128),
  address     VARCHAR(255) NOT NULL,
  x           DOUBLE UNSIGNED NOT NULL COMMENT 'longitude',
  y           DOUBLE UNSIGNED NOT NULL COMMENT 'latitude',
  avg_price   BIGINT UNSIGNED COMMENT 'yuan for each person',
  sold        INT UNSIGNED NOT NULL,
  comments    INT UNSIGNED NOT NULL,
  score       INT UNSIGNED NOT NULL COMMENT 'stars times 10',
  open_hours  VARCHAR(32),
  create_time TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP,
  update_time TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (id),
  KEY by_type (type_id),
  KEY nearby (type_id, y, x)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
