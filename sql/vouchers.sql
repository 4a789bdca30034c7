-- hm-dianping's voucher table, with invented vouchers for the shops of sample.sql.
SET NAMES utf8mb4;

CREATE TABLE tb_voucher (
  id           BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
  shop_id      BIGINT UNSIGNED,
  title        VARCHAR(255) NOT NULL,
  sub_title    VARCHAR(255),
  rules        VARCHAR(1024),
  pay_value    BIGINT UNSIGNED NOT NULL COMMENT 'its price, in fen',
  actual_value BIGINT NOT NULL COMMENT 'what it is worth, in fen',
  type         TINYINT UNSIGNED NOT NULL DEFAULT 0 COMMENT '0 ordinary, 1 flash sale',
  status       TINYINT UNSIGNED NOT NULL DEFAULT 1 COMMENT '1 on sale, 2 withdrawn, 3 expired',
  create_time  TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  update_time  TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (id),
  KEY by_shop (shop_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;

INSERT INTO tb_voucher (id, shop_id, title, sub_title, rules, pay_value, actual_value, type, status) VALUES
(1, 1, '双人晚餐 Dinner for two', '每天 17:00 起 From 17:00', '请提前一天订位 Book a day ahead', 23800, 30000, 0, 1),
(2, 1, '午市券 Weekday lunch', '周一至周五 Monday to Friday', '每桌一张 One for each table', 4250, 6000, 0, 1),
(3, 1, '桂花糕 Osmanthus cake', NULL, NULL, 990, 2800, 1, 1),
(4, 1, '开业礼券 Opening week', NULL, NULL, 100, 5000, 0, 3),
(5, 2, 'Five flat whites', 'Bring your own cup', 'Good for three months', 11000, 15000, 0, 1),
(6, 2, 'Beans of the month', '250 g', NULL, 5900, 8800, 1, 1),
(7, 3, '临河茶位', '含一壶龙井和两碟茶点', '限坐三小时', 12800, 16800, 0, 1),
(8, 4, '下午场小包', '18:00 前入场', '最多四人', 6800, 15000, 0, 2),
(9, 5, '洗剪吹', NULL, '请先预约', 5800, 8000, 0, 1),
(10, 6, '七天体验卡', '仅限新会员', NULL, 1990, 14000, 1, 1),
(11, 7, '购书券', NULL, '杂志除外', 8500, 10000, 0, 1),
(12, 8, 'Tasting flight', 'Six small glasses', 'Before 21:00', 7900, 11000, 0, 1);
