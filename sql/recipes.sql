-- A tea shop with a blog, for docs/queries.md and docs/recipes.md. Load into an empty database:
--   mariadb teashop < sql/recipes.sql

SET NAMES utf8mb4;

CREATE TABLE brand (
  id   INT NOT NULL PRIMARY KEY,
  name VARCHAR(64) NOT NULL
);

CREATE TABLE product (
  id        INT NOT NULL PRIMARY KEY,
  brand_id  INT NOT NULL,
  kind      VARCHAR(16) NOT NULL,
  name      VARCHAR(128) NOT NULL,
  price     DECIMAL(8, 2) NOT NULL,
  stock     INT NOT NULL,
  published TINYINT(1) NOT NULL DEFAULT 1,
  KEY (brand_id),
  KEY (kind)
);

CREATE TABLE recommendation (
  product_id INT NOT NULL,
  other_id   INT NOT NULL,
  position   INT NOT NULL,
  PRIMARY KEY (product_id, other_id)
);

CREATE TABLE review (
  id         INT NOT NULL PRIMARY KEY,
  product_id INT NOT NULL,
  stars      TINYINT NOT NULL,
  body       VARCHAR(255),
  KEY (product_id)
);

CREATE TABLE campaign (
  id        INT NOT NULL PRIMARY KEY,
  starts_at DATETIME NOT NULL,
  ends_at   DATETIME NOT NULL
);

-- A coupon has either dates of its own or a campaign.
CREATE TABLE coupon (
  code        VARCHAR(16) NOT NULL PRIMARY KEY,
  percent     INT NOT NULL,
  times_used  INT NOT NULL DEFAULT 0,
  campaign_id INT,
  starts_at   DATETIME,
  ends_at     DATETIME
);

CREATE TABLE account (
  id    INT NOT NULL PRIMARY KEY,
  name  VARCHAR(64) NOT NULL,
  email VARCHAR(128) NOT NULL
);

CREATE TABLE post (
  id        INT NOT NULL PRIMARY KEY,
  author_id INT NOT NULL,
  title     VARCHAR(128) NOT NULL,
  status    VARCHAR(16) NOT NULL,
  posted_on DATE NOT NULL,
  KEY (author_id),
  KEY (posted_on)
);

CREATE TABLE post_category (
  category VARCHAR(32) NOT NULL,
  post_id  INT NOT NULL,
  PRIMARY KEY (category, post_id)
);

CREATE TABLE comment (
  id       INT NOT NULL PRIMARY KEY,
  post_id  INT NOT NULL,
  body     VARCHAR(255) NOT NULL,
  approved TINYINT(1) NOT NULL,
  KEY (post_id)
);

INSERT INTO brand VALUES (1, 'Lion Peak'), (2, 'Kiln Street');
INSERT INTO product VALUES
  (1, 1, 'tea', 'Dragon Well', 12.50, 40, 1),
  (2, 1, 'tea', 'Spring Snail', 9.80, 25, 1),
  (3, 1, 'tea', 'Last Year''s Harvest', 4.00, 0, 0),
  (4, 2, 'teaware', 'Celadon Cup', 18.00, 12, 1),
  (5, 2, 'teaware', 'Dragon Teapot', 64.00, 3, 1);
INSERT INTO recommendation VALUES (1, 3, 1), (1, 5, 2), (1, 2, 3), (1, 4, 4), (4, 5, 1);
INSERT INTO review VALUES (1, 1, 5, 'Sweet and nutty'), (2, 1, 5, NULL), (3, 1, 3, 'A small tin'), (4, 4, 4, NULL);
INSERT INTO campaign VALUES (1, '2020-01-01', '2098-01-01'), (2, '2097-01-01', '2097-02-01');
INSERT INTO coupon (code, percent, campaign_id, starts_at, ends_at) VALUES
  ('WELCOME', 10, NULL, '2020-01-01', '2099-01-01'),
  ('OPENING', 30, NULL, '2020-01-01', '2020-02-01'),
  ('SPRING', 15, 1, NULL, NULL),
  ('JUBILEE', 50, 2, NULL, NULL);
INSERT INTO account VALUES (1, 'Mei', 'mei@example.com'), (2, 'Tom', 'tom@example.com'), (3, 'Ida', 'ida@example.com');
INSERT INTO post VALUES
  (1, 1, 'Water for green tea', 'public', '2026-04-20'),
  (2, 2, 'The first picking', 'public', '2026-03-28'),
  (3, 1, 'Warm the cup', 'public', '2026-04-02'),
  (4, 3, 'Notes on oolong', 'draft', '2026-04-25');
INSERT INTO post_category VALUES ('brewing', 1), ('brewing', 3), ('brewing', 4), ('harvest', 2);
INSERT INTO comment VALUES (1, 1, 'Is 80 degrees too hot?', 1), (2, 1, 'Cheap watches', 0), (3, 1, 'It works.', 1),
  (4, 2, 'When does it ship?', 1);
