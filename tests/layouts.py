"""Small invented tables in the shapes of real exports: each one's text, a series in it, and that series' values."""

DAYS = {"2024-01-02": 10.5, "2024-01-03": 11.0, "2024-01-04": 12.0}
MONTHS = {"2023-11-30": 10.5, "2023-12-31": 11.0, "2024-01-31": 12.0}
QUARTERS = {"2023-09-30": 10.5, "2023-12-31": 11.0, "2024-03-31": 12.0}
YEARS = {"2021-12-31": 10.5, "2022-12-31": 11.0, "2023-12-31": 12.0}
WEEKS = {"2023-12-24": 10.5, "2023-12-31": 11.0, "2024-01-07": 12.0}
TWELVE = "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"

LAYOUTS = {
    "no header": ("2024-01-02,10.5\n2024-01-03,11\n2024-01-04,12", "B", DAYS),
    "dates last": ("code,zinc,date\nZ,10.5,20240102\nZ,11,20240103\nZ,12,20240104", "zinc", DAYS),
    "serial days": ("Date,zinc\n45293,10.5\n45294,11\n45295,12", "zinc", DAYS),
    "units below": ("Date,zinc,tin\n,$,-\n2024-01-02,10.5,1\n2024-01-03,11,1\n2024-01-04,12,1", "zinc", DAYS),
    "code written once": (
        "合约,日期,收盘\na,20240102,1\n,20240103,1\nb,20240102,10.5\n,20240103,11\n,20240104,12",
        "收盘 [合约=b]",
        DAYS,
    ),
    "declared missing value": (
        "The value for missing data: -999\nDate,zinc\n20240101,-999.0\n20240102,10.5\n20240103,11\n20240104,12",
        "zinc",
        DAYS,
    ),
    "delivery months across": (
        "Date,Mar 24,May 24,Jul 24,Sep 24\n2024-01-02,10.5,1,1,1\n2024-01-03,11,1,1,1\n2024-01-04,12,1,1,1",
        "Mar 24",
        DAYS,
    ),
    "years across, under a date": (
        "Updated,2024-06-28\n\nCountry Name,Code,2021,2022,2023\nPeru,PE,10.5,11,12",
        "Peru",
        YEARS,
    ),
    "unix times": ("timestamp,zinc\n1704153600,10.5\n1704240000,11\n1704326400000,12", "zinc", DAYS),
    "ticker row": (
        "Price,Close,Open\nTicker,Z,Z\nDate,,\n2024-01-02,10.5,1\n2024-01-03,11,1\n2024-01-04,12,1",
        "Close",
        DAYS,
    ),
    "two header rows": (
        ",Tin,,Zinc,\nDate,Cash,3M,Cash,3M\n2024-01-02,1,2,3,10.5\n2024-01-03,1,2,3,11\n2024-01-04,1,2,3,12",
        "Zinc 3M",
        DAYS,
    ),
    "side by side": (
        "Date,tin,,Date,zinc\n2023-05-05,1,,2024-01-02,10.5\n2023-05-12,2,,2024-01-03,11\n,,,2024-01-04,12",
        "zinc",
        DAYS,
    ),
    "side by side, dates on the right": (
        "tin,Date,zinc,Date\n1,2023-05-05,10.5,2024-01-02\n2,2023-05-12,11,2024-01-03\n3,2023-05-19,12,2024-01-04",
        "zinc",
        DAYS,
    ),
    "side by side under titles": (
        "Tin,,,Zinc,\nDate,Last,,Date,Last\n2023-05-05,1,,2024-01-02,10.5\n2023-05-12,2,,2024-01-03,11\n,,,2024-01-04,12",
        "Zinc Last",
        DAYS,
    ),
    "one below another": (
        "Date,tin\n2023-05-05,1\n2023-05-12,2\n\nDate,zinc\n2024-01-02,10.5\n2024-01-03,11\n2024-01-04,12",
        "zinc",
        DAYS,
    ),
    "one below another under titles": (
        "Tin\nDate,Last\n2023-05-05,1\n2023-05-12,2\n\nZinc\nDate,Last\n2024-01-02,10.5\n2024-01-03,11\n2024-01-04,12",
        "Zinc Last",
        DAYS,
    ),
    "header on each page": ("Date,zinc\n2024-01-02,10.5\n2024-01-03,11\nDate,zinc\n2024-01-04,12", "zinc", DAYS),
    "dated title": ("2024-02-01,\nDate,zinc\n2024-01-02,10.5\n2024-01-03,11\n2024-01-04,12", "zinc", DAYS),
    "totals": ("Date,zinc\n2024-01-02,10.5\n2024-01-03,11\n2024-01-04,12\nAverage,11.2\n2024,33.5", "zinc", DAYS),
    "expiry before the price": (
        "Date,Expiry,zinc\n2024-01-02,2024-04-02,10.5\n2024-01-03,2024-04-03,11\n2024-01-04,2024-04-04,12",
        "zinc",
        DAYS,
    ),
    "start and end": (
        "From,To,zinc\n2023-11-01,2023-11-30,10.5\n2023-12-01,2023-12-31,11\n2024-01-01,2024-01-31,12",
        "zinc",
        MONTHS,
    ),
    "long": (
        "date,metal,value\n2024-01-02,tin,1\n2024-01-02,zinc,10.5\n2024-01-03,tin,1\n2024-01-03,zinc,11\n2024-01-04,zinc,12",
        "value [metal=zinc]",
        DAYS,
    ),
    "year, month, day": ("YEAR,MO,DY,zinc\n2024,1,2,10.5\n2024,1,3,11\n2024,1,4,12", "zinc", DAYS),
    "year and day of year": ("YEAR,DOY,zinc\n2024,2,10.5\n2024,3,11\n2024,4,12", "zinc", DAYS),
    "year and period": (
        "series_id\tyear\tperiod\tvalue\nZ\t2023\tM11\t10.5\nZ\t2023\tM12\t11\nZ\t2023\tM13\t99\nZ\t2024\tM01\t12(P)",
        "value",
        MONTHS,
    ),
    "year written once": ("年份,月份,锌\n2023年,11月,10.5\n,12月,11\n2024年,1月,12", "锌", MONTHS),
    "year and quarter": ("Year,Quarter,zinc\n2023,3,10.5\n2023,4,11\n2024,1,12", "zinc", QUARTERS),
    "years": ("Year,zinc\n2021,10.5\n2022,11\n2023,12", "zinc", YEARS),
    "years across": ("Country Name,2021,2022,2023\nPeru,10.5,11,12\nChile,1,2,3", "Peru", YEARS),
    "months across": ("指标,2024年1月,2023年12月,2023年11月\n锡,1,2,3\n锌,12,11,10.5\n注：初步数据", "锌", MONTHS),
    "mixed periods across": (
        "Commodity Name,Code,2023,2023Q4,2023M11,2023M12,2024M1\nzinc,PZ,9,9,10.5,11,12\ntin,PT,1,1,1,1,1",
        "zinc",
        MONTHS,
    ),
    "year by month": (
        f"Series Id:,Z1\nSeries Title:,zinc\n\nYear,{TWELVE},Annual\n2023,,,,,,,,,,,10.5,11,99\n2024,12",
        "zinc",
        MONTHS,
    ),
    "month by year": (
        "zinc\nMonth,2023,2024\nJan,,12\n" + "\n".join(TWELVE.split(",")[1:10]) + "\nNov,10.5\nDec,11",
        "zinc",
        MONTHS,
    ),
    "year by quarter": ("zinc\nYear,Q1,Q2,Q3,Q4\n2023,,,10.5,11\n2024,12", "zinc", QUARTERS),
    "crop years by month": (
        "zinc\nCrop year,Sep,Oct,Nov,Dec,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Avg\n2023/24,,,10.5,11,12,,,,,,,,11.2",
        "zinc",
        MONTHS,
    ),
    "months by crop year": (
        "zinc\n月份,2022/2023,2023/2024\n10月\n11月,,10.5\n12月,,11\n1月,,12\n"
        + "\n".join(f"{n}月" for n in range(2, 10)),
        "zinc",
        MONTHS,
    ),
    "crop year and month": (
        "Marketing year,Month,zinc\n"
        + "".join(f"2022/23,{month},\n" for month in [*TWELVE.split(",")[10:], *TWELVE.split(",")[:10]])
        + "2023/24,Nov,10.5\n,Dec,11\n,Jan,12",
        "zinc",
        MONTHS,
    ),
    "months beside twelve delivery months": (
        f"Date,{TWELVE}\n1999-12,1,10.5\n2000-01,1,11\n2000-02,1,12",
        "Feb",
        {"1999-12-31": 10.5, "2000-01-31": 11, "2000-02-29": 12},
    ),
    "crop years": (
        "Season,zinc\n2009/10,10.5\n2010/11,11\n2011/12,12",
        "zinc",
        {"2010-12-31": 10.5, "2011-12-31": 11, "2012-12-31": 12},
    ),
    "crop years of two digits": (
        "Season,zinc\n98/99,10.5\n99/00,11\n00/01,12",
        "zinc",
        {"1999-12-31": 10.5, "2000-12-31": 11, "2001-12-31": 12},
    ),
    "year by month, one below another": (
        f"tin\nYear,{TWELVE}\n2023,1,2\n2024,3\n\nzinc\nYear,{TWELVE}\n2023,,,,,,,,,,,10.5,11\n2024,12",
        "zinc",
        MONTHS,
    ),
    "day by year": (
        "zinc\n日期,2023,2024\n01-01\n01-02,,10.5\n01-03,,11\n01-04,,12\n"
        + "\n".join(f"02-{n:02}" for n in range(1, 30)),
        "zinc",
        DAYS,
    ),
    "week by year": (
        "zinc\nWeek,2023,2024\nWeek 1,,12\n"
        + "".join(f"Week {n},,\n" for n in range(2, 51))
        + "Week 51,10.5\nWeek 52,11\nWeek 53",
        "zinc",
        WEEKS,
    ),
    "year and named week": ("Year,Period,zinc\n2023,Week 51,10.5\n2023,Week 52,11\n2024,Week 1,12", "zinc", WEEKS),
    "year and week": ("年份,周次,锌\n2023,51,10.5\n2023,52,11\n2024,1,12", "锌", WEEKS),
    "numbered weeks": (
        "Week,zinc\n2023-50,\n2023-51,10.5\n2023-52,11\n2024-01,12",
        "zinc",
        WEEKS,
    ),
    "roman quarters": ("Year,Quarter,zinc\n2023,III,10.5\n2023,IV,11\n2024,I,12", "zinc", QUARTERS),
    "half-years": (
        "Period,zinc\n2023H1,10.5\n2023年下半年,11\nH1 2024,12",
        "zinc",
        {"2023-06-30": 10.5, "2023-12-31": 11, "2024-06-30": 12},
    ),
    "years above quarters": (
        "Balance\n,2022,2023,2023,,2024\n,Year,Year,Q3,Q4,Q1\nzinc,40,41,10.5,11,12\ntin,4,4,1,1,1",
        "zinc",
        QUARTERS,
    ),
    "years above months": (",2023年,,2024年\n指标,11月,12月,1月\n锌,10.5,11,12\n锡,1,1,1", "锌", MONTHS),
    "years among the months": ("Period,zinc\n2023\nNov,10.5\nDec,11\n2024\nJan,12", "zinc", MONTHS),
    "year in the first date only": ("日期,锌\n2024年1月2日,10.5\n1月3日,11\n1月4日,12", "锌", DAYS),
    "date beside the first product only": (
        "日期,品种,价格\n2024-01-02,锡,1\n,锌,10.5\n2024-01-03,锡,1\n,锌,11\n2024-01-04,锡,1\n,锌,12",
        "价格 [品种=锌]",
        DAYS,
    ),
    "korean dates": ("날짜,아연\n2024년01월02일,10.5\n2024년 1월 3일,11\n2024년01월04일,12", "아연", DAYS),
    "spanish months": ("Fecha,zinc\nnoviembre 2023,10.5\ndic-23,11\nene-24,12", "zinc", MONTHS),
    "grades in the second header": (
        "Date,ore,ore,coke\n,(62%),(58%),(13%)\n2024-01-02,10.5,1,1\n2024-01-03,11,1,1\n2024-01-04,12,1,1",
        "ore (62%)",
        DAYS,
    ),
    "tabs in the header only": (
        "样例主连 日线 不复权\n   日期\t  开盘\t  收盘\n"
        "2024/01/02,1,10.5\n2024/01/03,1,11\n2024/01/04,1,12\n数据来源:样例",
        "收盘",
        DAYS,
    ),
    "padded numbers": (
        "Market,Date,a,b,c,zinc\n" + "\n".join(f'"A - B",{d},  1000,  2000,  3000,  {v}' for d, v in DAYS.items()),
        "zinc",
        DAYS,
    ),
    "a blank among spaces": (
        "Date tin zinc\n2024-01-02 1000 10.5\n2024-01-03 1001 11\n2024-01-04      12",
        "zinc",
        DAYS,
    ),
    "names with spaces among spaces": (
        "Date        Tin cash  Zinc cash\n2024-01-02      1000       10.5\n2024-01-03                   11\n"
        "2024-01-04      1000         12",
        "Zinc cash",
        DAYS,
    ),
    "html under a title": (
        "Prices<div>\n<table><tr><th>zinc<th>Price Date"
        + "".join(f"\n<tr><td><span>{v}</span></td><td>{d}</td></tr>" for d, v in DAYS.items())
        + "</table>",
        "zinc",
        DAYS,
    ),
    "spaces": ("Date        zinc\n2024-01-02  10.5\n2024-01-03  11\n2024-01-04  12", "zinc", DAYS),
    "html": (
        "<html><table><tr><th rowspan=2>Date<th colspan=2>Zinc<tr><th>Cash<th>3M<tr><td>2024-01-02<td>1<td>10.5"
        "<tr><td>2024-01-03<td>1<td>11<tr><td>2024-01-04<td>1<td><b>12</b></table>",
        "3M",
        DAYS,
    ),
    "spreadsheet xml": (
        '<?xml version="1.0"?><Workbook><Table><Row><Cell><Data>Date</Data></Cell>'
        + '<Cell ss:Index="3"><Data>zinc</Data></Cell></Row>'
        + "".join(
            f"<Row><Cell><Data>{d}T00:00:00.000</Data></Cell><Cell/><Cell><Data>{v}</Data></Cell></Row>"
            for d, v in DAYS.items()
        )
        + "</Table></Workbook>",
        "zinc",
        DAYS,
    ),
}
